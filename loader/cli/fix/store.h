// Filling, listing and clearing the store. An entry appears whole, by one rename, or not at all.
#pragma once

#include <map>

#include "loader/cli/doctor/package.h"

namespace cudnnshim::cli {

// Throws if there is none that can be trusted.
os::Path required_store();

class Store {
 public:
  // Notes what is there, so that what another command adds from now on is not fetched again.
  Store();

  // With the target's pip or another, or else from NVIDIA's archives. Throws if none can serve.
  void fetch(const Package& package, const Target& target);

 private:
  std::map<os::Path, std::filesystem::file_time_type> at_start_;
};

void list_store();
void clear_store();

}  // namespace cudnnshim::cli
