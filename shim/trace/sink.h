// The way to the trace's file. All copies of the shim write through the first one's.
#pragma once

#include <string_view>

#include "shim/trace/timing.h"

namespace cudnnshim::trace {

// Whole lines, which for JSON each start with a comma. They are never split or mixed.
void write_out(std::string_view events, uint64_t time = now());

// At the exit. Later lines are still written.
void tidy_out();

}  // namespace cudnnshim::trace
