// Paths as they are pasted into a shell or a bug report.
#pragma once

#include <string>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// As one word of a command, with the home folder left to the shell.
std::string for_shell(const os::Path& path);

// With the home folder as ~ wherever a path starts with it.
std::string without_home(std::string text);

}  // namespace cudnnshim::cli
