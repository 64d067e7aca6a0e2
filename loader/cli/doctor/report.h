// The doctor's report, for a person and for a program. Both show the home folder as ~.
#pragma once

#include <string>

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

std::string report_text(const Diagnosis& diagnosis, bool is_verbose, bool offers_fix);
// Only the verdict and the findings, with which a repair ends.
std::string outcome_text(const Diagnosis& diagnosis);
std::string report_json(const Diagnosis& diagnosis);

}  // namespace cudnnshim::cli
