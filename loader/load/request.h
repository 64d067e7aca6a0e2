// What the loader is asked for, and what it saw. It prints nothing itself.
#pragma once

#include <vector>

#include "loader/install.h"

namespace cudnnshim::loader {

struct Request {
  int level = 0;
  // CUDNNSHIM_PATH. When it has entries, they are the only candidates.
  std::vector<os::Path> only;
  // Replaced in every part, besides the functions that load libraries.
  std::span<const os::Import> imports{};
  // Hears of a part that cuDNN itself asks for, and that cannot be loaded.
  void (*on_failed_part)(const Problem&) = nullptr;
};

struct Candidate {
  Install install;
  std::string verdict;  // Why it is the best, or why it is behind the best.
};

struct Report {
  std::vector<os::Place> searched;
  std::vector<Problem> passed_over;
  std::vector<Candidate> candidates;  // Best first.
};

}  // namespace cudnnshim::loader
