// What `cudnnshim install` has noted beside a copy of the shim. docs/install.md gives the format.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/version.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

inline constexpr std::string_view remembered_name = "cudnnshim.conf";

// A `load` or `spare` line. The start-up file of an earlier release has Python load the file before
// the herald, or a library below that.
struct Preload {
  os::Path herald, file;
  bool is_spare = false;  // Only if the system finds none of that name.
  bool operator==(const Preload&) const = default;
};

struct Remembered {
  // Empty for a folder that has no such file.
  static Remembered in(const os::Path& folder);
  // Those beside a copy of the shim. One that has none, as under `cudnnshim run`, follows those of
  // the installed copy in whose place the client has got it.
  static Remembered for_client(int level, const os::Path& shims_folder,
                               const std::vector<os::Path>& package_folders,
                               const os::Places& path);
  // For that folder. Paths inside `root` are relative, so that it can be moved.
  [[nodiscard]] std::string text(const os::Path& folder, const os::Path& root) const;

  std::map<int, std::vector<os::Path>> cudnn;  // By level.
  std::map<int, Version> versions;             // To report.
  std::vector<os::Path> folders;               // To search besides the usual ones.
  std::vector<Preload> preloads;
  std::string comments;
  std::vector<std::string> unread;  // A message for each line that is not understood.
};

}  // namespace cudnnshim::loader
