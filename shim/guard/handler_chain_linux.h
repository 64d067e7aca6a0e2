// Sits in front of the host's signal handlers, and gives them what is not ours.
#pragma once

#include <csignal>

namespace cudnnshim::guard {

using SignalHandler = void (*)(int, siginfo_t*, void*);

// The first time, in front of whatever is there. Later only where nothing is: a handler that the
// host has put in front of ours passes signals on to it.
void stand_in_front(int signal, SignalHandler handler);

// Does what would have happened without our handler.
void pass_on(int signal, siginfo_t* info, void* context);

}  // namespace cudnnshim::guard
