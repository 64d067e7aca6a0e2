// CUDNNSHIM_TRACE=summary: totals for each function, and for each shape of convolution.
#pragma once

#include <string>

#include "shim/base/slot.h"

namespace cudnnshim::trace {

// Makes the call, and counts it.
Word count_call(const Call& call, Word (*serve)(const Call&));

// Empty when nothing was counted.
std::string summary_table();

// For a forked child, whose parent reports the calls so far.
void forget_counts();

}  // namespace cudnnshim::trace
