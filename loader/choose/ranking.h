// The rule by which one installation is chosen. docs/loading.md states it for users.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/choose/gpus.h"
#include "loader/client/frameworks.h"
#include "loader/find/installation.h"

namespace cudnnshim::loader {

struct Needs {
  int level = 0;
  int cuda_major = 0;
  std::optional<Accepted> accepted;
  Gpus gpus;
  std::optional<Version> told{};  // What the user has the shim report.
};

// Whether it has no known fault on these GPUs that another release would cure.
bool is_sound(const Installation& cudnn, const Gpus& gpus);

// Whether a client goes on with the version that the shim tells it for that cuDNN.
bool is_accepted(const Installation& cudnn, int level, const std::optional<Accepted>& accepted);

// Whether it comes first whatever else the machine has.
bool is_kept(const Installation& cudnn, const Needs& needs);

struct Candidate {
  Installation installation;
  std::string verdict;  // Why it is the best, or why it is behind the best.
};

// From the order of finding, to the best first.
std::vector<Candidate> ranked(std::vector<Installation> installations, const Needs& needs);

}  // namespace cudnnshim::loader
