// `cudnnshim doctor`.
#pragma once

#include <string>
#include <vector>

namespace cudnnshim::cli {

struct DoctorOptions {
  std::string target;
  std::vector<std::string> command;
  std::string gpu, driver;  // Of another machine, as typed.
  bool as_json = false;
  bool is_verbose = false;
  bool skips_gpu_test = false;
  bool only_inspects = false;
  int seconds = 60;
};

// Prints the report, and returns whether it has no problem.
bool doctor(const DoctorOptions& options);

}  // namespace cudnnshim::cli
