#pragma once

#include <exception>

namespace cudnnshim::trace {

// Out of memory, a piece of the trace is lost. That is better than changing a call's result.
template <class Step>
void best_effort(Step step) {
  try {
    step();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace cudnnshim::trace
