// Sits in front of the host's signal handlers, and gives them what is not ours.
#pragma once

#include <csignal>

namespace cudnnshim::guard {

// Whether it has dealt with a signal. If not, all goes on as it would have without our handler.
using SignalFilter = bool (*)(int, siginfo_t*, void*);

// In front of whatever is there now. The filter must always be the same. It takes no lock, so the
// host may fork or jump at any moment.
void stand_in_front(int signal, SignalFilter filter);

// For the filter: the handler that the signal would have reached without ours.
bool has_hosts_handler(int signal, void* context);
void run_hosts_handler(int signal, siginfo_t* info, void* context);

}  // namespace cudnnshim::guard
