// The one crash of a process: its message, and the end of all use of cuDNN.
#pragma once

#include "shim/shared_record.h"
#include "shim/slot.h"

namespace cudnnshim::guard {

// Only the first crash is reported. These do not allocate, because the heap may be locked or
// damaged. `call` is null when it is not known.
void report_crash(const Fault& fault, const Call* call) noexcept;
// For a fault in a call that the guard cannot return from.
void report_uncontained(const Fault& fault) noexcept;

bool has_crashed() noexcept;
// Null when there has been none.
const char* crash_report();

}  // namespace cudnnshim::guard
