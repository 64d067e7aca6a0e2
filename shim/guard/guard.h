// Turns a crash inside a call into that call's return. docs/crashes.md says what it can catch.
#pragma once

#include <optional>
#include <span>

#include "loader/os/libraries.h"
#include "shim/base/shared_state.h"
#include "shim/base/slot.h"

namespace cudnnshim::guard {

// Joins the other copies of the shim, and installs the handlers, also again if the host has
// removed them. After a crash through any copy, `cut_off` must keep all calls from entering.
void arm(void (*cut_off)());

// Readies this thread for run() and for the fast thunks, if it is not ready yet.
void prepare();

// Nothing if the body crashed. The crash has then been reported.
std::optional<Word> run(const Call& call, Word (*body)(const Call&));

// Leaves the call that this thread is in, through whichever copy of the shim. Returns if there is
// none, or if the crash is to be fatal.
void contain(const Fault& fault);

// Replacements for the functions by which a library ends the process.
std::span<const os::Import> fatal_imports();

}  // namespace cudnnshim::guard
