#pragma once

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

// Before 7.1 a weight was reported as [elements, 1, 1], not as [1, rows, columns].
Status give_level_shape(Filter weight);

}  // namespace cudnnshim::adapters
