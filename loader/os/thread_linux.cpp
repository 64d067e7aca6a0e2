#include <pthread.h>

#include <cerrno>

#include "loader/os/thread.h"

namespace cudnnshim::os {

void around_fork(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

OwnWork::OwnWork() noexcept : error_(errno) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &system_state_);
}

OwnWork::~OwnWork() {
  pthread_setcancelstate(system_state_, nullptr);
  errno = error_;
}

}  // namespace cudnnshim::os
