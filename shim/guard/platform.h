// The guard's part that differs between Linux and Windows.
#pragma once

#include "shim/guard/thread_state.h"

namespace cudnnshim::guard {

void install_handlers();
// Before a thread's first guarded call, and again now and then: the host may have undone it.
void prepare_thread();

// Calls the body where the system will tell the guard of a fault. After one, the thread has it.
Word call_watched(const Call& call, Word (*body)(const Call&));
// After a jump out of a fault.
void recover_thread();

// Where the function that this return address leads into will itself return to. Null if the stack
// does not show it.
const void* caller_of(const void* return_address);

// These two are this copy's part of SharedState::Copy.
void leave_call(const Fault& fault);
bool take_signal(int signal, void* info, void* context);

// For a handler, whose stack may be too small for the work. Only once in a process.
void with_enough_stack(void (*work)(const void*), const void* data);

// What all systems share.

// For a handler, before it leaves a call. False when the crash is to be fatal; it has then been
// reported.
bool note_fault(const Fault& fault, const Call& call);

// Whether a function is that by which some copy of the shim calls the host.
bool is_gate_to_host(uintptr_t function);

}  // namespace cudnnshim::guard
