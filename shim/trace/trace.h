// CUDNNSHIM_TRACE. docs/tracing.md shows the formats.
#pragma once

#include "shim/guard/thread_state.h"
#include "shim/slot.h"

namespace cudnnshim::trace {

// Whether calls of a function are traced. The first time, it writes the trace's first lines.
bool wants(const Signature& function);

// These make the call, and record it.
Word client_call(Call call, Word (*serve)(Call));
Word backend_call(int function, Invoke invoke, os::Code code, const Word* arguments);

class Record;
// The client's call that this thread is recording. An adapter's calls are recorded below it.
extern constinit CUDNNSHIM_THREAD_LOCAL Record* current_record;

inline bool is_in_call() { return current_record != nullptr; }

}  // namespace cudnnshim::trace
