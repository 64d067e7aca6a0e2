// `cudnnshim install` and `uninstall`. They throw when they cannot go on.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

void install(const Target& target, bool is_dry_run);
void uninstall(const os::Path& folder, bool is_dry_run);

}  // namespace cudnnshim::cli
