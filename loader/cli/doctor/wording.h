// The words that both reports share.
#pragma once

#include <string>

#include "loader/cli/doctor/diagnosis.h"
#include "loader/cli/terminal/terminal.h"

namespace cudnnshim::cli {

inline constexpr Label problem_label{"problem:", Label::Colour::red};

struct WordedFinding {
  Severity severity;
  std::string cause;
  std::string error;  // What the program prints, as far as that is known.
  std::string fix;    // One line. Empty where no command helps, or none is needed.
  bool is_of_earlier_repair;
};

// The worst first.
std::vector<WordedFinding> worded_findings(const Diagnosis& diagnosis);

// Each framework once, and other clients by their files.
std::string names_of(const std::vector<const Start*>& clients);
// With a verb that agrees with them, and a space.
std::string names_doing(const std::vector<const Start*>& clients, const char* one,
                        const char* several);
// With the paths inside the target starting from it, or from site-packages.
std::string with_short_paths(std::string text, const Target& target);
std::string target_text(const Target& target);
const char* tried_text(Tried tried);
std::string release_text(const loader::Installation& cudnn);
std::vector<std::string> fault_texts(const loader::Installation& cudnn);
// The oldest and the newest that it has machine code for, or nothing.
std::vector<std::string> capability_range(const loader::Installation& cudnn);
std::string cuda_text(const loader::Gpus& gpus);

}  // namespace cudnnshim::cli
