// `cudnnshim install` and `uninstall`. They throw when they cannot go on.
#pragma once

#include "loader/cli/install/change_text.h"

namespace cudnnshim::cli {

// `named` is the cuDNN to keep to from now on, if any.
InstallPlan plan_install(const Target& target, const Traces& traces, const loader::Gpus& gpus,
                         const std::vector<os::Path>& named);

// Locks the target, has `plan` look at what is installed there, and carries that out. `check` sees
// the result, and all is taken back if it throws.
FileChanges carry_out(const Target& target, const std::function<InstallPlan(const Traces&)>& plan,
                      const os::Path& patchelf, bool is_dry_run,
                      const std::function<void()>& check = {});

void install(const Target& target, const std::vector<os::Path>& named, bool is_dry_run);

// Of a target as it is typed, or with none of the usual environment.
void uninstall(const std::string& typed, bool is_dry_run);

}  // namespace cudnnshim::cli
