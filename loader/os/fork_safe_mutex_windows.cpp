#include <windows.h>

#include "loader/os/fork_safe_mutex.h"

namespace cudnnshim::os {

static_assert(sizeof(PlainMutex) == sizeof(SRWLOCK));

void PlainMutex::lock() { AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)); }

bool PlainMutex::try_lock() {
  return TryAcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)) != 0;
}

void PlainMutex::unlock() { ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)); }

}  // namespace cudnnshim::os
