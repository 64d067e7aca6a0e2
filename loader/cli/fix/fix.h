// `cudnnshim fix`.
#pragma once

#include "loader/cli/doctor/doctor.h"

namespace cudnnshim::cli {

struct FixOptions {
  std::string cudnn;  // A release or a path, as typed.
  std::vector<std::string> pins;
  bool is_dry_run = false;
  bool is_agreed = false;
};

// Returns whether the target is healthy in the end. Throws when a step fails.
bool fix(DoctorOptions doctor, FixOptions options);

// `cudnnshim store add`, of the options' cuDNN. Returns whether it is there.
bool add_to_store(DoctorOptions doctor, FixOptions options);

}  // namespace cudnnshim::cli
