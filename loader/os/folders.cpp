#include "loader/folders.h"

#include <algorithm>
#include <functional>

#include "loader/text.h"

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
