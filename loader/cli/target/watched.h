// A command as a target: its clients are what it loads when it is run.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// Runs it to its end. With `spares_output` its stdout goes to stderr. Throws UsageError if it
// cannot be started.
Target watch_command(const std::vector<std::string>& command, bool spares_output);

}  // namespace cudnnshim::cli
