// Which files put the shim in front of a target's clients.
#pragma once

#include "loader/cli/install/record.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct Step {
  Placed placed;
  std::string contents;
};

// For the target as it was before `earlier`, which must be intact.
// Throws when a client cannot be served.
std::vector<Step> plan_install(const Target& target, const Record& earlier);

}  // namespace cudnnshim::cli
