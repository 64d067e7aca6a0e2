// Which files put the shim in front of a target's clients.
#pragma once

#include "loader/cli/install/traces.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct WantedFile {
  os::Path file;
  int level = 0;  // Of a drop-in.
  std::string contents;
};

// The libraries come before the start-up files that load them.
// Throws when a client cannot be served.
std::vector<WantedFile> plan_install(const Target& target, const Traces& traces);

}  // namespace cudnnshim::cli
