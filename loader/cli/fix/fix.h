// `cudnnshim fix`.
#pragma once

#include "loader/cli/doctor/doctor.h"

namespace cudnnshim::cli {

struct FixOptions {
  bool is_dry_run = false;
  bool is_agreed = false;
};

// Returns whether the target is healthy in the end. Throws when a step fails.
bool fix(DoctorOptions doctor, FixOptions options);

}  // namespace cudnnshim::cli
