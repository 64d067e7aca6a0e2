// `cudnnshim run`.
#pragma once

#include "loader/cli/target.h"

namespace cudnnshim::cli {

struct RunOptions {
  std::string trace;
  std::string cudnn;
  int level = 0;
  std::vector<std::string> command;
};

// The command's exit code. On Linux this process becomes the command, so it returns only on
// failure.
int run(const RunOptions& options);

// The system's part of that. With no levels, every level goes on the search path.
int start_behind_shim(const Target& target, const std::set<int>& levels,
                      std::vector<std::string> command);

void put_first(const char* variable, const os::Path& entry);

}  // namespace cudnnshim::cli
