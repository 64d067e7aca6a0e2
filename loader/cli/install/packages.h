// What pip and conda say of a file.
#pragma once

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Whether a package that is installed now lists the file as its own. The file need not exist.
bool is_listed_by_a_package(const os::Path& file);

}  // namespace cudnnshim::cli
