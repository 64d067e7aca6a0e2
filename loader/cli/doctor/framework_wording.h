// The words for what the frameworks have shown of themselves.
#pragma once

#include "loader/cli/doctor/diagnosis.h"

namespace cudnnshim::cli {

std::string full_name(const loader::Framework& framework);

std::string words_for(const cause::CpuBuild& cause, const Diagnosis& diagnosis);
std::string words_for(const cause::ProbeStopped& cause);
std::string words_for(const cause::TwoReleases& cause, const Finding& finding);

// "run", "loaded" or "read".
const char* evidence_name(const Probe* probe);
// How far each framework was tried, in a sentence. Empty if there is none.
std::string evidence_text(const Target& target);

}  // namespace cudnnshim::cli
