// Gets a package into a folder: with the target's pip or another, or else from NVIDIA's archives.
#pragma once

#include "loader/cli/target/installers.h"

namespace cudnnshim::cli {

// `into` lies in a scratch folder. What an earlier command has left there is used, as far as that
// goes. Throws NotOffered if another release is worth trying, and a filesystem_error if the
// download is worth keeping.
void download(const Package& package, const Target& target, const os::Path& into);

// Returns the program. Throws NotOffered if it cannot be had.
os::Path download_patchelf(const Target& target, const os::Path& into);

}  // namespace cudnnshim::cli
