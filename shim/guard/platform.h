// The guard's part that differs between Linux and Windows.
#pragma once

#include "shim/guard/thread_state.h"

namespace cudnnshim::guard {

void install_handlers();
// Once for each thread, before its first guarded call.
void prepare_thread();

// Calls the body where the system will tell the guard of a fault.
Word call_watched(const Call& call, Word (*body)(const Call&));
// After a jump out of a fault.
void recover_thread();

// Returns from the innermost fast thunk's call of cuDNN, or returns here if it cannot be found.
void leave_fast_call();

// For a handler, before it leaves a call. False when the crash is to be fatal; it has then been
// reported.
bool note_fault(const Fault& fault);

}  // namespace cudnnshim::guard
