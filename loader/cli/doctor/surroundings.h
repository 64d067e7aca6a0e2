// What a bug report needs besides the findings.
#pragma once

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

// Lines on the system, the variables that matter, and the package that each library came from.
std::vector<std::string> surroundings_of(const Diagnosis& diagnosis);

}  // namespace cudnnshim::cli
