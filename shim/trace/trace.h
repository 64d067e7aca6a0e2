// CUDNNSHIM_TRACE and CUDNNSHIM_SYNC. docs/tracing.md shows the formats.
#pragma once

#include "shim/base/slot.h"
#include "shim/guard/thread_state.h"

namespace cudnnshim::trace {

// Whether calls of a function must go through client_call. The first time, it starts the trace.
bool wants(const Signature& function);

// Whether a function's failures must be seen even where nothing else needs its result.
bool wants_failures(const Signature& function);
// Once for each client's call that ends with a failing status, in the level's numbering.
void after_failure(const Call& call, Status level_status);

// These make the call, and record it.
Word client_call(const Call& call, Word (*serve)(const Call&));
Word backend_call(int function, Invoke invoke, os::Code code, const Word* arguments);

class Event;
// The client's call that this thread is recording. An adapter's calls are recorded below it.
extern constinit CUDNNSHIM_THREAD_LOCAL Event* current_event;

// At the start of every call that may reach an adapter: the host may have jumped out of the last.
inline void forget_last_call() { current_event = nullptr; }

inline bool is_in_call() { return current_event != nullptr; }

}  // namespace cudnnshim::trace
