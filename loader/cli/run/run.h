// `cudnnshim run`.
#pragma once

#include <string>
#include <vector>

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

}  // namespace cudnnshim::cli
