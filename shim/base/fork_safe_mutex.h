// The only kind of lock that the shim takes.
#pragma once

#include "loader/os/fork_safe_mutex.h"

namespace cudnnshim {

using os::ForkSafeMutex;

}  // namespace cudnnshim
