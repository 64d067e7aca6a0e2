// The releases that a repair has used, as `fix --pin` names them for another machine.
#pragma once

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

// From "nvidia-cublas-cu12==12.9.1.4". Throws UsageError.
Package pinned_package(const std::string& typed);

// For what the repair takes from the store, and for a cuDNN from elsewhere outside the target.
std::set<std::string> pins_for(const Diagnosis& diagnosis);

}  // namespace cudnnshim::cli
