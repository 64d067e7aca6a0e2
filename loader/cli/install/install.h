// `cudnnshim install` and `uninstall`. They throw when they cannot go on.
#pragma once

#include "loader/cli/install/plan.h"

namespace cudnnshim::cli {

void install(const Target& target, const InstallRequest& request, bool is_dry_run);
// Of a target as it is typed, or with none of the activated environment.
void uninstall(const std::string& typed, bool is_dry_run);

}  // namespace cudnnshim::cli
