#include <windows.h>

#include <cerrno>

#include "loader/os/thread.h"

namespace cudnnshim::os {

void around_fork(void (* /*before*/)(), void (* /*after*/)()) {}

KeptError::KeptError() noexcept : error_(errno), system_error_(static_cast<int>(GetLastError())) {}

KeptError::~KeptError() {
  errno = error_;
  SetLastError(static_cast<DWORD>(system_error_));
}

OwnWork::OwnWork() noexcept = default;

OwnWork::~OwnWork() = default;

}  // namespace cudnnshim::os
