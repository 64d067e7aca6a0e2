// Tells the user how the loading went.
#pragma once

#include <string>

#include "loader/load/load.h"

namespace cudnnshim {

std::string nothing_usable(const loader::Survey& survey);
// "a program for cuDNN 8 runs on cuDNN 9.2.1 for CUDA 11 at FILE (PLACE), because ..."
std::string choice_explained(const loader::Survey& survey, const loader::Backend& chosen);
// At the debug level.
void log_search(const loader::Search& search);

void log_choice(const loader::Survey& survey, const loader::Backend& chosen);
void log_failed_part(const loader::Problem& part);
// When cuDNN itself has found parts of different releases. It logs once.
void log_mixed_releases(const loader::Backend& backend) noexcept;

}  // namespace cudnnshim
