// The words that both reports share.
#pragma once

#include <string>

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

struct WordedFinding {
  Severity severity;
  std::string cause;
  std::string fix;  // One command. Empty for a note that needs none.

  friend bool operator==(const WordedFinding&, const WordedFinding&) = default;
};

// Each once.
std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis);

const char* severity_text(Severity severity);
const char* tried_text(Tried tried);
std::string release_text(const loader::Installation& cudnn);
std::vector<std::string> fault_texts(const loader::Installation& cudnn);
// The oldest and the newest that it has machine code for, or nothing.
std::vector<std::string> capability_range(const loader::Installation& cudnn);
std::string cuda_text(const loader::Gpus& gpus);

}  // namespace cudnnshim::cli
