// Paths as they are shown: short, and with the home folder hidden from a bug report.
#pragma once

#include <string>
#include <utility>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Whether it lies below the home folder, and its text from there if it does.
std::pair<bool, std::string> below_home(const os::Path& path);

// With the home folder as ~ wherever a path starts with it.
std::string without_home(std::string text);

// With the paths below that folder starting from it.
std::string relative_to(const os::Path& folder, std::string text);

// A file's name may hold what a terminal would take for a command.
std::string printable(std::string text);

}  // namespace cudnnshim::cli
