#include "loader/cli/install/packages.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {
namespace {

bool mentions(const os::Path& list, const std::string& text) {
  std::error_code error;
  return is_regular_file(list, error) && contents_of(list).find(text) != std::string::npos;
}

bool is_listed_by_pip(const os::Path& file) {
  const os::Path packages = loader::package_folder_of(file);
  return !packages.empty() && std::ranges::any_of(entries_of(packages), [&](const os::Path& entry) {
    return entry.extension() == ".dist-info" &&
           mentions(entry / "RECORD", name_below(packages, file) + ',');
  });
}

bool is_listed_by_conda(const os::Path& file) {
  os::Path prefix = file;
  while (prefix.has_relative_path() && !is_there(prefix / "conda-meta")) {
    prefix = prefix.parent_path();
  }
  return std::ranges::any_of(entries_of(prefix / "conda-meta"), [&](const os::Path& entry) {
    return entry.extension() == ".json" && mentions(entry, '"' + name_below(prefix, file) + '"');
  });
}

}  // namespace

bool is_listed_by_a_package(const os::Path& file) {
  return is_listed_by_pip(file) || is_listed_by_conda(file);
}

}  // namespace cudnnshim::cli
