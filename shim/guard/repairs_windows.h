// A fault in cuDNN's code is no crash if the host repairs it, as a garbage collector does with the
// pages that it has protected. Its vectored handlers have had their turn before ours.
#pragma once

#include <windows.h>

namespace cudnnshim::guard {

bool is_systems_code(DWORD64 code);

// For a fault in memory that is allocated: asks the host's handlers that lie above the call's
// frame, and then its filter for unhandled exceptions. Whether one has said to go on.
bool is_repaired_by_host(EXCEPTION_RECORD* record, CONTEXT* context, DWORD64 calls_frame);

}  // namespace cudnnshim::guard
