// CUDNNSHIM_TRACE=summary: totals for each function, each shape of convolution and each plan.
#pragma once

#include <string>

#include "shim/trace/timing.h"

namespace cudnnshim::trace {

// Makes the call, and counts it.
Word count_call(const Call& call, Serve serve);

// Empty when nothing was counted.
std::string summary_table();

// For a forked child, whose parent reports the calls so far.
void forget_counts();

}  // namespace cudnnshim::trace
