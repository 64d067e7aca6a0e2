// The rule by which one install is chosen. docs/loading.md states it for users.
#pragma once

#include <vector>

#include "loader/gpu.h"
#include "loader/report.h"

namespace cudnnshim::loader {

struct Needs {
  int level = 0;
  int client_cuda_major = 0;
  Gpus gpus;
};

// From inspected installs in the order of finding, to the best first.
std::vector<Candidate> rank_installs(std::vector<Install> installs, const Needs& needs);

}  // namespace cudnnshim::loader
