// `cudnnshim doctor`.
#pragma once

#include <string>
#include <vector>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct DoctorOptions {
  std::string target;
  std::vector<std::string> command;
  std::string gpu, driver;  // Of another machine, as typed.
  bool as_json = false;
  bool is_verbose = false;
  bool skips_gpu_test = false;
  bool only_inspects = false;
  bool spares_packages = false;  // As `fix` plans.
  int seconds = 60;
};

// What they name. A command is run for that.
Target target_of(const DoctorOptions& options);

// Prints the report, and returns whether it has no problem.
bool doctor(const DoctorOptions& options);

}  // namespace cudnnshim::cli
