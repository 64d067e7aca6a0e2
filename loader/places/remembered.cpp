#include "loader/places/remembered.h"

#include <algorithm>
#include <stdexcept>

#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "registry/levels.h"

namespace cudnnshim::loader {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

// Takes it off the line, with the blanks around it.
std::string_view first_word(std::string_view& line) {
  line = after_blanks(line);
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line = after_blanks(line.substr(word.size()));
  return word;
}

// Spaces, quotes and a ~ are part of a path only if a file has that very name.
os::Path noted_path(const os::Path& folder, std::string_view text) {
  const os::Path exact = folder / to_path(text);
  // Windows finds a file by a name that ends in spaces, but nothing below it.
  const bool is_exact = has_entry(exact) && os::by_system(true, false);
  return (is_exact ? exact : folder / with_home(to_path(unwrapped(text)))).lexically_normal();
}

// Paths may have spaces, so without the tab they are told apart by the file that is there.
std::optional<Preload> noted_preload(const os::Path& folder, std::string_view text) {
  const bool has_tab = unwrapped(text).find('\t') != std::string_view::npos;
  const char separator = has_tab ? '\t' : ' ';
  for (size_t at = text.find(separator); at != std::string_view::npos;
       at = text.find(separator, at + 1)) {
    const std::string_view rest = text.substr(at + 1);
    const os::Path file = noted_path(folder, rest);
    if (!unwrapped(rest).empty() && (has_tab || is_there(file)))
      return Preload{noted_path(folder, text.substr(0, at)), file};
  }
  return std::nullopt;
}

// Returns what is wrong with it, if anything.
std::string_view read_line(std::string_view line, const os::Path& folder, Remembered& read) {
  if (after_blanks(line).starts_with('#')) {
    read.comments.append(line) += '\n';
    return {};
  }
  const std::string kind = lower_case(first_word(line));
  if (kind == "cudnn") {
    const std::string_view number = first_word(line);
    const int level = leading_number(number);
    if (number != std::to_string(level) || std::ranges::count(levels, level) == 0 ||
        unwrapped(line).empty())
      return "`cudnn` requires the cuDNN major that the program was built for, and then a path";
    read.cudnn[level].push_back(noted_path(folder, line));
  } else if (kind == "version") {
    const auto version = Version::parse(line);
    if (!version) return "`version` requires a release of cuDNN, such as 7.0.5";
    read.versions[version->major] = *version;
  } else if (kind == "search") {
    if (unwrapped(line).empty()) return "`search` requires a folder";
    read.folders.push_back(noted_path(folder, line));
  } else if (kind == "load" || kind == "spare") {
    const std::optional<Preload> preload = noted_preload(folder, line);
    if (!preload) return "it requires a path and then a library, which was not found";
    read.preloads.push_back({preload->herald, preload->file, kind == "spare"});
  } else if (!kind.empty()) {
    return "a line must start with `cudnn`, `version`, `search`, `load`, `spare` or `#`";
  }
  return {};
}

}  // namespace

Remembered Remembered::in(const os::Path& folder) {
  Remembered read;
  const os::Path file = folder / remembered_name;
  const std::string text = text_of(file);
  if (text.empty()) return read;
  const char* whole = is_open_to_strangers(folder) ? "anyone could have put it there. Move the "
                                                     "program to a folder of your own"
                      : text.find('\0') != std::string::npos
                          ? "from line 1 on it cannot be read as text. Check its permissions, and "
                            "save it as UTF-8"
                          : nullptr;
  if (whole != nullptr) {
    read.unread.push_back(to_text(file) + " is ignored: " + whole);
    return read;
  }
  std::error_code error;
  const os::Path real = canonical(folder, error);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view rest = text;
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
    std::string_view why;
    try {
      why = read_line(line, real, read);
    } catch (const std::runtime_error&) {
      why = "it is not UTF-8";  // Only Windows has to convert a path.
    }
    if (why.empty()) continue;
    read.unread.push_back((to_text(file) + ", line " + std::to_string(number) + ", is ignored: ")
                              .append(why)
                              .append(". Correct the line, or delete it"));
  }
  return read;
}

Remembered Remembered::for_client(int level, const os::Path& shims_folder,
                                  const std::vector<os::Path>& package_folders,
                                  const os::Places& path) {
  if (is_there(shims_folder / remembered_name)) return in(shims_folder);
  std::vector<os::Path> folders = package_folders;
  for (const os::Place& place : path) {
    if (place.origin != os::Origin::working_folder) folders.push_back(place.path);
  }
  for (const os::Path& folder : folders) {
    if (is_there(folder / remembered_name) && is_there(folder / front_name(level)))
      return in(folder);
  }
  return {};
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
  std::string lines = comments;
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
