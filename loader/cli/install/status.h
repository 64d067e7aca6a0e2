// What the doctor asks about an earlier `cudnnshim install`.
#pragma once

#include <string>
#include <vector>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// Why `install` should be run again, each as a sentence for the user.
std::vector<std::string> install_problems(const Target& target);

}  // namespace cudnnshim::cli
