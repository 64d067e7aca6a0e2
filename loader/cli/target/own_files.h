// Where the shim's own files are, seen from the tool.
#pragma once

#include "loader/os/os.h"

namespace cudnnshim::cli {

// lib/cudnnshim, which holds a folder for each level.
os::Path shim_root();
// A level's drop-in. Throws if it is not there.
os::Path shim_file(int level);

}  // namespace cudnnshim::cli
