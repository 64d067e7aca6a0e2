#pragma once

#include "loader/cli/target.h"

namespace cudnnshim::cli {

// Adds the TensorFlow and PyTorch of a site-packages folder, after its binaries have been read.
void add_frameworks(const os::Path& packages, Target& target);

}  // namespace cudnnshim::cli
