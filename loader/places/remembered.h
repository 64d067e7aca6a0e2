// What `cudnnshim install` has noted beside a copy of the shim. docs/install.md gives the format.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/version.h"
#include "loader/os/os.h"

namespace cudnnshim::loader {

inline constexpr std::string_view remembered_name = "cudnnshim.conf";

// Before Python loads the herald, or a library below it, it loads the file.
struct Preload {
  os::Path herald, file;
  bool is_spare = false;  // Only if the system finds none of that name.
  bool operator==(const Preload&) const = default;
};

struct Remembered {
  // Empty for a folder that has no such file, or that strangers can add to.
  static Remembered in(const os::Path& folder);
  // For that folder. Paths inside `root` are relative, so that it can be moved.
  [[nodiscard]] std::string text(const os::Path& folder, const os::Path& root) const;

  std::map<int, std::vector<os::Path>> cudnn;  // By level.
  std::map<int, Version> versions;             // To report.
  std::vector<os::Path> folders;               // To search besides the usual ones.
  std::vector<Preload> preloads;
};

}  // namespace cudnnshim::loader
