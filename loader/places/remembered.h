// What `cudnnshim install` has noted beside a copy of the shim. docs/install.md gives the format.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loader/formats/version.h"
#include "loader/os/os.h"

namespace cudnnshim::loader {

inline constexpr std::string_view remembered_name = "cudnnshim.conf";

struct Remembered {
  // Empty for a folder that has no such file, or that strangers can add to.
  static Remembered in(const os::Path& folder);
  // For that folder. Paths inside `root` are relative, so that it can be moved.
  [[nodiscard]] std::string text(const os::Path& folder, const os::Path& root) const;

  std::map<int, std::vector<os::Path>> cudnn;  // By level.
  std::map<int, Version> versions;             // To report.
  std::vector<os::Path> folders;               // To search besides the usual ones.
  // Before Python loads a library in or at the first path, it loads the second.
  std::vector<std::pair<os::Path, os::Path>> preloads;
};

}  // namespace cudnnshim::loader
