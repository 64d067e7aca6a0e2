// CUDNNSHIM_TRACE=errors: each distinct failure once, and how often it came back.
#pragma once

#include <string>

#include "shim/base/slot.h"

namespace cudnnshim::trace {

// Counts the failure. Returns its line, or nothing for a repeat.
std::string note_failure(const Call& call, Status level_status, std::string_view reason);

// A line for each failure that was repeated.
std::string repeat_counts();

// For a forked child, whose parent reports the failures so far.
void forget_failures();

}  // namespace cudnnshim::trace
