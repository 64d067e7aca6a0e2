// Finds installs of cuDNN without loading them.
#pragma once

#include <vector>

#include "loader/report.h"

namespace cudnnshim::loader {

struct Install {
  os::Path front;
  os::Path base;  // See base_name().
  int major = 0;
  std::string source;
};

struct Request {
  int level = 0;
  // CUDNNSHIM_PATH. When it has entries, they are the only candidates.
  std::vector<os::Path> only;
};

// The backends that can serve a level, best first: its own major, then the newest.
std::vector<int> majors_for(int level);

// Candidates, best first.
std::vector<Install> find_installs(const Request& request, Report& report);

}  // namespace cudnnshim::loader
