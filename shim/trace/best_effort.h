#pragma once

#include <exception>

#include "loader/os/thread.h"

namespace cudnnshim::trace {

// Runs a step of the trace's own, which the host must not notice. Out of memory, a piece of the
// trace is lost. That is better than changing a call's result. Cancellation is held off only
// where a step waits or writes: a signal handler that jumps out of a step would leave it off.
template <class Step>
void best_effort(Step step) {
  const os::KeptError kept_error;
  try {
    step();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace cudnnshim::trace
