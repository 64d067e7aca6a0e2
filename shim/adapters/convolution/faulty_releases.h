// Warns of a convolution that the backend is known to get wrong. A client that is told the real
// version can avoid those by itself, and is not warned.
#pragma once

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

// Once for each fault. `convolution` is the descriptor that the backend will get.
void warn_of_known_faults(Filter filter, Convolution convolution);

}  // namespace cudnnshim::adapters
