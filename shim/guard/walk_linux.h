// Walks this thread's stack, which may be damaged.
#pragma once

#include <unwind.h>

#include "shim/guard/thread_state.h"

namespace cudnnshim::guard {

// `visit` gets each frame, innermost first, and returns whether to go on. A fault in the unwinder
// ends the walk: the signal handler jumps back here.
template <class Visit>
void walk_stack(Visit visit) {
  std::jmp_buf start;
  if (CUDNNSHIM_SET_JUMP(start) == 0) {
    cudnnshim_thread.unwinding = &start;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* visitor) {
          return (*static_cast<Visit*>(visitor))(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &visit);
  }
  cudnnshim_thread.unwinding = nullptr;
}

}  // namespace cudnnshim::guard
