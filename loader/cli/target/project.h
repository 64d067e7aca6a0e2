// The Python environments of a project's folder, and the tool that looks after them.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// Those in the folder, the usual names first, and those that its tool keeps elsewhere. Only
// Reading::asking starts Poetry for that.
std::vector<os::Path> environments_of(const os::Path& folder, Reading reading);

// What is meant when none is named: the activated one, or that of the project around the working
// folder.
std::optional<os::Path> usual_environment(Reading reading);

// Of the environment with that prefix. `named` is a folder that may be its project's.
Manager manager_of(const os::Path& prefix, const os::Path& named, Reading reading);

}  // namespace cudnnshim::cli
