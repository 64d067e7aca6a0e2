// Has each framework of a Python show what it does, with the probes of probes.py.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct ProbeOptions {
  bool uses_gpu;
  bool has_driver;
  std::chrono::seconds limit;
};

// Adds the probes to the target, and corrects by them what its files have told.
void probe_frameworks(Target& target, const ProbeOptions& options);

}  // namespace cudnnshim::cli
