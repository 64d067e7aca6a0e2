// Finding the way back into a fast thunk, on Linux.
#pragma once

#include <ucontext.h>

namespace cudnnshim::guard {

// Changes a signal's context so that the handler returns into the innermost fast thunk, as if
// cuDNN had failed. False if it cannot be found.
bool return_into_fast_thunk(ucontext_t& context);

}  // namespace cudnnshim::guard
