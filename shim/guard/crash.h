// The one crash of a process: its message, and the end of all use of cuDNN.
#pragma once

#include "shim/base/shared_state.h"
#include "shim/base/slot.h"

namespace cudnnshim::guard {

// What the message calls the backend. The text must last.
void name_suspect(const char* description);

// Only the first crash is announced. These do not allocate, because the heap may be locked or
// damaged.
void announce_crash(const Fault& fault, const Call* call) noexcept;
// For a handler that lets the process end. `call` is null when the stack does not show it.
void announce_fatal(const Fault& fault, const Call* call) noexcept;

bool has_crashed() noexcept;
// Null when there has been none.
const char* crash_message();

}  // namespace cudnnshim::guard
