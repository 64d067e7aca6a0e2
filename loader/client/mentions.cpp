#include "loader/client/mentions.h"

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view version_mark = os::version_mark.substr(0, 3);

// `text` is one string, and `mark` is where the version would follow a library's name in it.
void add_mention(std::string_view text, size_t mark, std::string_view stem, Mentions& mentions) {
  const std::string start = lower_case(start_of_name(stem));
  if (mark < start.size() || lower_case(text.substr(mark - start.size(), start.size())) != start) {
    return;
  }
  const std::string_view before = text.substr(0, mark - start.size());
  std::string name(text.substr(before.size()));
  if (!lower_case(name).ends_with(os::library_ending)) name += os::library_ending;
  const std::string version = LibraryName(to_path(name.substr(0, name.find(' ')))).version;
  if (name.find(' ') != std::string::npos) return;  // A message.
  const bool is_whole = version.find_first_not_of("0123456789._") == std::string::npos &&
                        !name.ends_with('.') && (os::has_bare_names || !version.empty());
  const bool is_in_folder = before.ends_with('/') || before.ends_with('\\');
  const bool is_full_path = is_in_folder && before.size() > 1 &&
                            before.find_first_of("%{") == std::string_view::npos &&
                            (before[0] == '/' || before[1] == ':');
  if (stem == "cudnn" && (!is_whole || is_in_folder != is_full_path)) mentions.composes_name = true;
  if (is_whole) mentions.libraries.insert(is_full_path ? std::string(before) + name : name);
}

void add_mentions(std::string_view bytes, Mentions& mentions) {
  constexpr size_t longest = LibraryFile::longest_text;
  const auto is_text = [](char c) { return c >= ' ' && c <= '~'; };
  for (size_t at = 0; (at = bytes.find(version_mark, at)) != std::string_view::npos; ++at) {
    size_t start = at;
    while (start > 0 && at - start < longest && is_text(bytes[start - 1])) --start;
    size_t end = at;
    while (end < bytes.size() && end - at < longest && is_text(bytes[end])) ++end;
    if (end == bytes.size() || bytes[end] != '\0') continue;
    const std::string_view text = bytes.substr(start, end - start);
    add_mention(text, at - start, "cudnn", mentions);
    for (const CudaLibrary& each : cuda_libraries()) {
      if (!each.is_optional) add_mention(text, at - start, each.stem, mentions);
    }
  }
  // From a capital, which is rare and so is found quickly.
  for (const std::string_view function : {"Create\0"sv, "GetVersion\0"sv}) {
    for (size_t at = 0; (at = bytes.find(function, at)) != std::string_view::npos; ++at) {
      mentions.names_function |= bytes.substr(0, at).ends_with("cudnn");
    }
  }
  // Only cuDNN's own code, from 7.1 on, reads this variable.
  mentions.has_cudnn_inside |= bytes.find("CUDNN_LOGDEST_DBG") != std::string_view::npos;
}

}  // namespace

std::vector<std::string> mentioned_by(LibraryFile& library, const std::vector<std::string>& names) {
  std::vector<std::string> found;
  library.read_constants([&](std::string_view bytes) {
    for (const std::string& name : names) {
      if (bytes.find(name + '\0') != std::string_view::npos) add_once(found, name);
    }
  });
  return found;
}

Mentions mentions_in(LibraryFile& library) {
  Mentions mentions;
  library.read_constants([&](std::string_view bytes) {
    add_mentions(bytes, mentions);
    if (os::format != os::Format::pe) return;  // Only that has names in UTF-16.
    std::string narrowed(bytes.size() / 2, '\0');
    for (size_t i = 0; i < narrowed.size(); ++i) {
      if (bytes[2 * i + 1] == '\0') narrowed[i] = bytes[2 * i];
    }
    add_mentions(narrowed, mentions);
  });
  return mentions;
}

}  // namespace cudnnshim::loader
