#include <windows.h>

#include <cerrno>

#include "loader/os/thread.h"

namespace cudnnshim::os {

void around_fork(void (* /*before*/)(), void (* /*after*/)()) {}

OwnWork::OwnWork() noexcept : error_(errno), system_state_(static_cast<int>(GetLastError())) {}

OwnWork::~OwnWork() {
  errno = error_;
  SetLastError(static_cast<DWORD>(system_state_));
}

}  // namespace cudnnshim::os
