// Finds the installations of cuDNN without loading them.
#pragma once

#include <vector>

#include "loader/client/host.h"
#include "loader/find/installation.h"

namespace cudnnshim::loader {

struct Search {
  [[nodiscard]] std::vector<Problem> all_passed_over() const {
    std::vector<Problem> all = passed_over;
    all.insert(all.end(), distrusted.begin(), distrusted.end());
    return all;
  }

  os::Places searched;
  std::vector<Problem> passed_over;
  std::vector<Problem> distrusted;  // Libraries in folders that strangers can add to.
  // Those that could be loaded into the host, inspected, in the order of finding.
  std::vector<Installation> installations;
};

enum class Extent {
  own,     // Only the one of the level's major that is loaded, or that the client would get alone.
  listed,  // All, but not inspected.
  all,
};

// When `only` has entries, nothing else is looked at.
Search find_installations(int level, const std::vector<os::Path>& only, const Host& host,
                          Extent extent = Extent::all);

}  // namespace cudnnshim::loader
