// Finds the installations of cuDNN without loading them.
#pragma once

#include <vector>

#include "loader/client/host.h"
#include "loader/find/installation.h"

namespace cudnnshim::loader {

struct Search {
  os::Places searched;
  std::vector<Problem> passed_over;
  std::vector<Problem> distrusted;  // Libraries in folders that strangers can add to.
  // Those that could be loaded into the host, inspected, in the order of finding.
  std::vector<Installation> installations;
};

// When `only` has entries, nothing else is looked at.
Search find_installations(int level, const std::vector<os::Path>& only, const Host& host);

}  // namespace cudnnshim::loader
