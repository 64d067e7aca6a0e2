// What a launcher such as `env` or a script may start.
#pragma once

#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// The programs and libraries that the command is given, or that a script among those names.
std::vector<os::Path> binaries_named_in(const std::vector<std::string>& command);

}  // namespace cudnnshim::cli
