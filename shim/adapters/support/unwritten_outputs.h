// A computation that was not carried out must not leave numbers that pass for its results.
#pragma once

#include "shim/base/slot.h"

namespace cudnnshim::adapters {

// Queues NaN for each floating-point output of the call, on its stream, and returns whether any has
// got it. `spares_inputs` leaves those that the call would also have read. A handle or descriptor
// that `is_stale` is not asked.
bool fill_with_nan(const Call& call, bool spares_inputs, bool (*is_stale)(Word object));

}  // namespace cudnnshim::adapters
