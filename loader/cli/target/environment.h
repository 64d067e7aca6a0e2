// Python environments as targets.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// Its layout, with no file read yet. `interpreter` may be empty.
Target python_target(const os::Path& prefix, const os::Path& interpreter,
                     loader::PythonOptions options = {});

// The environment of a folder or an interpreter, with all its clients and those of the `project`
// that it serves. Nothing if it is no Python's.
std::optional<Target> read_environment(const os::Path& path, Reading reading,
                                       const os::Path& project = {},
                                       loader::PythonOptions options = {});

std::optional<os::Path> active_environment();
// Those directly in a folder, the usual names first.
std::vector<os::Path> environments_in(const os::Path& folder);

}  // namespace cudnnshim::cli
