// The libraries of a client's process as a tree, with the rule by which each was found.
#pragma once

#include "loader/cli/target/supplies.h"

namespace cudnnshim::cli {

std::vector<std::string> tree_of(const ClientSupplies& client);

}  // namespace cudnnshim::cli
