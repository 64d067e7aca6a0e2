// NVIDIA's own archives, for where no wheel can be had. curl fetches them, and tar unpacks them.
#pragma once

#include "loader/cli/doctor/package.h"

namespace cudnnshim::cli {

// Leaves its libraries and licence in `into`, a new folder below `scratch`, as the wheel has them.
// Throws with the reason.
void fetch_archive(const Package& package, const os::Path& scratch, const os::Path& into);

std::string megabytes(uintmax_t bytes);

}  // namespace cudnnshim::cli
