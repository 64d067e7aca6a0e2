// What the loader saw. It prints nothing itself.
#pragma once

#include <string>
#include <vector>

#include "loader/os.h"

namespace cudnnshim::loader {

struct Problem {
  os::Path file;
  std::string reason;
};

struct Report {
  std::vector<os::Place> searched;
  std::vector<Problem> passed_over;
};

}  // namespace cudnnshim::loader
