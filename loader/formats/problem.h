// A file that cannot be used, and why.
#pragma once

#include <string>

#include "loader/os/os.h"

namespace cudnnshim::loader {

struct Problem {
  os::Path file;
  std::string reason;
};

}  // namespace cudnnshim::loader
