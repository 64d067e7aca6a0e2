#include "loader/cli/target/source/files.h"

#include <algorithm>
#include <array>

#include "loader/cli/target/scan.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"

namespace cudnnshim::cli::source {
namespace {

bool has_source_ending(const std::string& lower_name) {
  constexpr std::array endings{".c",  ".cc",  ".cpp", ".cxx", ".c++", ".cu",  ".cuh", ".h",
                               ".hh", ".hpp", ".hxx", ".h++", ".inl", ".inc", ".ipp", ".tcc"};
  return std::ranges::any_of(endings, [&](const char* each) { return lower_name.ends_with(each); });
}

bool has(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

void add_file(std::deque<File>& files, const os::Path& folder, const os::Path& path) {
  std::string text = text_of(os::openable(folder / path));
  // Of UTF-16, which Visual Studio may save, this leaves the ASCII.
  if (text.starts_with("\xFF\xFE")) std::erase(text, '\0');
  // Most files end here.
  if (!has(text, "udnn") && !has(text, "UDNN")) return;
  const bool is_cudnns = to_text(path.filename()).starts_with("cudnn") &&
                         (has(text, "CUDNNWINAPI") || has(text, "#define CUDNN_MAJOR "));
  if (is_cudnns) return;
  File& file = files.emplace_back(File{path, std::move(text)});
  file.steps = outline_of(tokens_of(file.text));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders are.
void add_folder(std::deque<File>& files, const os::Path& folder, const os::Path& below) {
  std::error_code error;
  std::vector<os::FolderEntry> entries =
      os::list_folder(below.empty() ? folder : folder / below, error);
  std::ranges::sort(entries, {}, &os::FolderEntry::name);
  for (const auto& [name, is_folder, is_link] : entries) {
    if (name.starts_with('.')) continue;
    const os::Path path = below / to_path(name);
    if (!is_folder) {
      if (has_source_ending(lower_case(name))) add_file(files, folder, path);
    } else if (!is_link && !is_environment(folder / path)) {
      add_folder(files, folder, path);
    }
  }
}

}  // namespace

std::deque<File> files_in(const os::Path& folder) {
  std::deque<File> files;
  add_folder(files, folder, {});
  return files;
}

}  // namespace cudnnshim::cli::source
