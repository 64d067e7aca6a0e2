// A program that uses a function which we lack works alone, and would not start behind the shim.
#pragma once

#include <string>
#include <vector>

#include "loader/cli/run/in_front.h"

namespace cudnnshim::cli {

// Takes out each level for which that is so, or may be so, and says why. A level that the user has
// named is taken out only when it is certain.
void step_aside_for_newer_functions(Levels& wanted, const Target& target,
                                    const std::vector<std::string>& command);

}  // namespace cudnnshim::cli
