// Whether a backend that has loaded can also compute on this machine.
#pragma once

#include <string>

#include "loader/load/backend.h"

namespace cudnnshim {

// Empty when nothing is known to be wrong.
std::string why_unusable(const loader::Backend& backend);

// Before the first cudnnCreate: warns of what will fail later, or throws ARCH_MISMATCH. On a GPU
// that it has dropped, cuDNN 9 creates a handle and then fails or crashes in the first kernel.
void check_before_create(const loader::Backend& backend);

// "FILE: reason; FILE: reason", or nothing.
std::string listed_problems(const loader::Backend& backend);

}  // namespace cudnnshim
