// How the shim serves the functions that a client imports.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct ImportsSorted {
  std::vector<std::string> forwarded;
  std::vector<std::string> adapted;
  std::vector<std::string> refused;  // Each with its reason.
  std::vector<std::string> unknown;  // The level does not export these.
};

ImportsSorted sort_imports(const Client& client, int backend_major);

// For a client that asks for cuDNN by no number: the newest level that has every function whose
// name is among its strings, or else the newest of all.
int level_by_functions(const Client& client);

}  // namespace cudnnshim::cli
