// NVIDIA keeps adding functions to its newest major. The shim cannot export a name that it does not
// know, so it must not stand in front of a client that may use one.
#pragma once

#include <string>

#include "loader/os/search_path.h"

namespace cudnnshim::loader {

struct NewerFunction {
  enum class Use { none, possible, certain };

  // "FILE has FUNCTION, which this cudnnshim does not have", or "needs".
  [[nodiscard]] std::string text() const;

  Use use = Use::none;
  os::Path file{};  // The client that imports it, or else the cuDNN that has it.
  std::string name{};
};

// `front` is the real one that the client would get, or empty. A script can ask for any name.
NewerFunction newer_function_for(const os::Path& client, int level, const os::Path& front,
                                 bool has_script);

// For clients that cannot be seen: of the first front among the places that has any.
NewerFunction newer_function_in(const os::Places& places);

}  // namespace cudnnshim::loader
