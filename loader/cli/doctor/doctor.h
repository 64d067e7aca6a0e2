// `cudnnshim doctor`.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct DoctorOptions {
  bool as_json = false;
  bool skips_gpu_test = false;
  bool only_inspects = false;
  int seconds = 60;
};

// Prints the report, and returns whether it has no problem.
bool doctor(const Target& target, const DoctorOptions& options);

}  // namespace cudnnshim::cli
