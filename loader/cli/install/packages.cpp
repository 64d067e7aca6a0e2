#include "loader/cli/install/packages.h"

#include <map>
#include <set>

#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {
namespace {

// The words of a package manager's lists that may name a library. Each folder is read once, since
// a target may have as many files to ask about as it has packages.
const std::set<std::string>& listed_in(const os::Path& folder, const char* ending, const char* list,
                                       char divider) {
  static std::map<os::Path, std::set<std::string>> known;
  const auto [words, is_new] = known.try_emplace(folder);
  for (const os::Path& entry : is_new ? entries_of(folder) : std::vector<os::Path>{}) {
    if (entry.extension() != ending) continue;
    const std::string text = text_of(list != nullptr ? entry / list : entry);
    for (const char* mark : {".so", ".dll"}) {
      for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1)) {
        const size_t start = text.find_last_of("\n\"", at) + 1;
        words->second.insert(text.substr(start, text.find(divider, at) - start));
      }
    }
  }
  return words->second;
}

bool is_listed_by_pip(const os::Path& file) {
  const os::Path packages = loader::package_folder_of(file);
  return !packages.empty() &&
         listed_in(packages, ".dist-info", "RECORD", ',').contains(name_below(packages, file));
}

bool is_listed_by_conda(const os::Path& file) {
  os::Path prefix = file;
  while (prefix.has_relative_path() && !is_there(prefix / "conda-meta")) {
    prefix = prefix.parent_path();
  }
  return listed_in(prefix / "conda-meta", ".json", nullptr, '"').contains(name_below(prefix, file));
}

}  // namespace

bool is_listed_by_a_package(const os::Path& file) {
  return is_listed_by_pip(file) || is_listed_by_conda(file);
}

}  // namespace cudnnshim::cli
