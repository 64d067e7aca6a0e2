// What the shim wants done in each part as it is loaded.
#pragma once

#include <span>

#include "loader/formats/problem.h"
#include "loader/os/libraries.h"

namespace cudnnshim::loader {

struct Hooks {
  // Replaced in every part, besides the functions that load libraries.
  std::span<const os::Import> imports{};
  // Hears of a part that cuDNN itself asks for, and that cannot be loaded.
  void (*on_failed_part)(const Problem&) = nullptr;
};

}  // namespace cudnnshim::loader
