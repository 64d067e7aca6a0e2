// `cudnnshim replay`: runs a trace's distinct convolutions again on each cuDNN, and compares.
#pragma once

#include <string>
#include <vector>

#include "loader/cli/selftest/selftest.h"

namespace cudnnshim::replay {

struct Options {
  std::string trace;
  std::vector<std::string> cudnns;  // As typed. With none, the one that the shim takes.
  bool as_json = false;
};

// Throws UsageError for a file that is no trace.
selftest::Result run(const Options& options);

// The hidden subcommand. It is given a file of calls, and stops after one that has failed.
inline constexpr const char* child_command = "replay-child";
void run_calls(const std::string& file);

}  // namespace cudnnshim::replay
