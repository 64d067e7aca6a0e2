#include "loader/cli/install/packages.h"

#include <map>

#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {
namespace {

// Which of a package manager's lists in a folder has the name. Each folder is read once, since a
// target may have as many files to ask about as it has packages.
std::string list_with(const std::string& name, const os::Path& folder, const char* ending,
                      const char* list, char divider) {
  static std::map<os::Path, std::map<std::string, std::string>> known;
  const auto [words, is_new] = known.try_emplace(folder);
  for (const os::Path& entry : is_new ? entries_of(folder) : std::vector<os::Path>{}) {
    if (entry.extension() != ending) continue;
    const std::string text = text_of(list != nullptr ? entry / list : entry);
    for (const char* mark : {".so", ".dll"}) {
      for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1)) {
        const size_t start = text.find_last_of("\n\"", at) + 1;
        words->second.emplace(text.substr(start, text.find(divider, at) - start),
                              to_text(entry.stem()));
      }
    }
  }
  const auto found = words->second.find(name);
  return found != words->second.end() ? found->second : "";
}

// Also for a folder that pip's --target has filled, as in the store.
std::string wheel_of(const os::Path& file) {
  os::Path packages = loader::package_folder_of(file);
  for (os::Path above = file; packages.empty() && above.has_relative_path();
       above = above.parent_path()) {
    if (above.filename() == "nvidia") packages = above.parent_path();
  }
  return packages.empty()
             ? ""
             : list_with(name_below(packages, file), packages, ".dist-info", "RECORD", ',');
}

std::string conda_package_of(const os::Path& file) {
  os::Path prefix = file;
  while (prefix.has_relative_path() && !is_there(prefix / "conda-meta")) {
    prefix = prefix.parent_path();
  }
  return list_with(name_below(prefix, file), prefix / "conda-meta", ".json", nullptr, '"');
}

}  // namespace

std::string package_that_lists(const os::Path& file) {
  const std::string wheel = wheel_of(file);
  return wheel.empty() ? conda_package_of(file) : wheel;
}

}  // namespace cudnnshim::cli
