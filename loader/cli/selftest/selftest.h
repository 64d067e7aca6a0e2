// `cudnnshim selftest`: computes through each level, and compares with float64.
#pragma once

#include <string>
#include <vector>

namespace cudnnshim::selftest {

struct Options {
  int level = 0;  // Every level if 0.
  bool as_json = false;
  bool with_bench = false;
};

// The command's exit codes.
enum class Result { passed = 0, failed = 1, not_computed = 3 };

Result run(const Options& options);

// The hidden subcommand in which cuDNN may crash or hang without harm. It stops after a family in
// which a call has failed.
inline constexpr const char* child_command = "selftest-child";
void run_families(int level, const std::vector<std::string>& names);

}  // namespace cudnnshim::selftest
