// Turns a crash inside a call into that call's return. docs/crashes.md says what it can catch.
#pragma once

#include <optional>
#include <span>

#include "loader/os/libraries.h"
#include "shim/base/shared_state.h"
#include "shim/base/slot.h"

namespace cudnnshim::guard {

// Joins the other copies of the shim, and installs the handlers. After a crash through any copy,
// `cut_off` must keep all calls from entering.
void arm(void (*cut_off)());

// Before each call that comes the general way. It readies this thread for run() and for the fast
// thunks, which send a call that way when that is due again.
void prepare();

// Nothing if the body crashed. The crash has then been reported.
std::optional<Word> run(const Call& call, Word (*body)(const Call&));

// Once a call has returned: whether a fault has ended it. The crash has then been reported.
bool announce_noted_fault(const Call& call);

// Runs code of the host's from inside a call. Its faults, aborts and exceptions are its own.
void run_for_host(void (*code)(const void*), const void* data);

// Leaves the call that this thread is in, through whichever copy of the shim. Returns if there is
// none, or if the crash is to be fatal.
void contain(const Fault& fault);

// Replacements for the functions by which a library ends the process.
std::span<const os::Import> fatal_imports();

}  // namespace cudnnshim::guard
