#include "loader/os/folders.h"

#include <algorithm>
#include <fstream>
#include <functional>

#include "loader/os/conventions.h"
#include "loader/os/os.h"
#include "loader/os/text.h"

namespace cudnnshim {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code error;
  return exists(path, error);
}

bool has_entry(const fs::path& path) {
  std::error_code error;
  return exists(symlink_status(path, error));
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path below = path.lexically_relative(folder);
  return !below.empty() && *below.begin() != "..";
}

bool is_same(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return equivalent(a, b, error);
}

bool is_open_to_strangers(const fs::path& folder) {
  constexpr fs::perms shared = fs::perms::sticky_bit | fs::perms::others_write;
  std::error_code error;
  const fs::file_status found = status(folder, error);
  return is_directory(found) && (found.permissions() & shared) == shared;
}

fs::path from_start(const fs::path& path) {
  if (path.is_absolute()) return path;
  fs::path whole = os::starting_folder();
  // Not lexically_normal(): behind a link, ".." is another folder than it seems.
  for (const fs::path& step : path) {
    if (step != ".") whole /= step;
  }
  return whole;
}

fs::path with_home(const fs::path& typed) {
  const auto home = os::environment(os::home_variable);
  if (typed.empty() || *typed.begin() != "~" || !home) return typed;
  return to_path(*home + to_text(typed).substr(1));
}

std::vector<fs::path> typed_paths(std::string_view list) {
  std::vector<fs::path> paths = split_paths(list);
  for (fs::path& path : paths) path = from_start(with_home(path));
  return paths;
}

std::vector<fs::path> paths_in_variable(const char* name) {
  return typed_paths(os::environment(name).value_or(""));
}

std::string text_of(const fs::path& file) {
  std::error_code error;
  const uintmax_t size = file_size(file, error);
  std::string text(error ? 0 : size, '\0');
  if (!text.empty()) std::ifstream(file, std::ios::binary).read(text.data(), std::ssize(text));
  return text;
}

std::vector<fs::path> entries_of(const fs::path& folder, std::string_view start) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (to_text(entry->path().filename()).starts_with(start)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> numbered_folders(const fs::path& folder, std::string_view start) {
  const auto version = [&](const fs::path& entry) {
    const std::string text = to_text(entry.filename()).substr(start.size());
    return std::pair(leading_number(text), leading_number(text.substr(text.find('.') + 1)));
  };
  std::vector<fs::path> entries = entries_of(folder, start);
  std::erase_if(entries, [&](const fs::path& entry) { return version(entry).first == 0; });
  std::ranges::sort(entries, std::greater{}, version);
  return entries;
}

}  // namespace cudnnshim
