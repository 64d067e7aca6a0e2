// Puts the shim in front of a cuDNN that a process of `cudnnshim run` asks for.
#pragma once

#include "loader/load/supplier.h"

namespace cudnnshim::cli {

struct FrontAnswer {
  os::Path file;  // Empty leaves it to the system.
  int level = 0;
  os::Path meant{};  // The real front, where the shim's own search would not lead to it.
};

// For a front's usual, hashed or bare name, or its path.
FrontAnswer answer_front(const loader::Supplier& process, const loader::Request& request);

}  // namespace cudnnshim::cli
