// The words that both reports share.
#pragma once

#include <string>

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

struct WordedFinding {
  Severity severity;
  std::string cause;
  std::string error;  // What the program prints, as far as that is known.
  std::string fix;    // One line. Empty where no command helps, or none is needed.
};

// The worst first.
std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis);

// Each framework once, and other clients by their files.
std::string names_of(const std::vector<const ClientNeeds*>& clients);
std::string target_text(const Target& target);
const char* tried_text(Tried tried);
std::string release_text(const loader::Installation& cudnn);
std::vector<std::string> fault_texts(const loader::Installation& cudnn);
// The oldest and the newest that it has machine code for, or nothing.
std::vector<std::string> capability_range(const loader::Installation& cudnn);
std::string cuda_text(const loader::Gpus& gpus);

}  // namespace cudnnshim::cli
