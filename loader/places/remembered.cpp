#include "loader/places/remembered.h"

#include <stdexcept>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

// Unlike split_list, it leaves the spaces and quotes that a path may end with.
std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), pieces.back().size() + 1));
  }
  return pieces;
}

}  // namespace

Remembered Remembered::in(const os::Path& folder) {
  Remembered read;
  const std::string text = text_of(folder / remembered_name);
  if (text.empty() || is_open_to_strangers(folder)) return read;
  std::error_code error;
  const os::Path real = canonical(folder, error);
  const auto path = [&](std::string_view word) {
    return (real / to_path(word)).lexically_normal();
  };
  for (const std::string_view line : pieces_of(text, '\n')) {
    const auto words = pieces_of(line.substr(0, line.find('\r')), '\t');
    if (words.size() == 2 && words[0] == "search") read.folders.push_back(path(words[1]));
    if (words.size() == 2 && words[0] == "version") {
      if (const auto version = Version::parse(words[1])) read.versions[version->major] = *version;
    }
    if (words.size() != 3) continue;
    if (words[0] == "cudnn") read.cudnn[leading_number(words[1])].push_back(path(words[2]));
    if (words[0] == "load" || words[0] == "spare") {
      read.preloads.push_back({path(words[1]), path(words[2]), words[0] == "spare"});
    }
  }
  return read;
}

std::string Remembered::text(const os::Path& folder, const os::Path& root) const {
  const auto word = [&](const os::Path& path) {
    const std::string text =
        to_text(!root.empty() && is_inside(path, root) ? path.lexically_relative(folder) : path);
    if (text.find_first_of("\t\r\n") != std::string::npos) {
      throw std::runtime_error(text + " has a tab or a line break in its name: rename it");
    }
    return '\t' + text;
  };
  std::string lines;
  for (const auto& [level, paths] : cudnn) {
    for (const os::Path& path : paths)
      lines += "cudnn\t" + std::to_string(level) + word(path) + '\n';
  }
  for (const auto& [level, version] : versions) lines += "version\t" + version.text() + '\n';
  for (const os::Path& path : folders) lines += "search" + word(path) + '\n';
  for (const auto& [herald, file, is_spare] : preloads) {
    lines += (is_spare ? "spare" : "load") + word(herald) + word(file) + '\n';
  }
  return lines;
}

}  // namespace cudnnshim::loader
