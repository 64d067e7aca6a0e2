// NVIDIA keeps adding functions to its newest major. The shim cannot export a name that it does not
// know, so it must not stand in front of a client that may use one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/search_path.h"

namespace cudnnshim::loader {

struct NewerFunctions {
  // "FRONT has FUNCTION, which this cudnnshim does not have"
  [[nodiscard]] std::string text() const;

  os::Path front;
  std::vector<std::string> names;
};

// Of the first front among the places that has any.
std::optional<NewerFunctions> newer_functions_in(const os::Places& places);

}  // namespace cudnnshim::loader
