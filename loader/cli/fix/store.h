// Filling the store. A new entry appears whole, by one rename, or not at all.
#pragma once

#include <functional>
#include <map>

#include "loader/cli/target/installers.h"

namespace cudnnshim::cli {

// Throws if there is none that can be trusted.
os::Path required_store();

class Store {
 public:
  // Notes what is there, so that what another command adds from now on is not fetched again.
  Store();

  // Throws as download() does.
  void fetch(const Package& package, const Target& target);

 private:
  std::map<os::Path, std::filesystem::file_time_type> at_start_;
};

// It is not kept. Throws NotOffered if it cannot be had.
void with_fetched_patchelf(const Target& target, const std::function<void(const os::Path&)>& use);

// As a whole entry.
bool is_in_store(const Package& package);

// Throws if its disk is too small for them.
void require_room_for(const std::vector<Package>& packages);

}  // namespace cudnnshim::cli
