#include <pthread.h>

#include <cerrno>

#include "loader/os/thread.h"

namespace cudnnshim::os {

void around_fork(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

KeptError::KeptError() noexcept : error_(errno) {}

KeptError::~KeptError() { errno = error_; }

OwnWork::OwnWork() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }

OwnWork::~OwnWork() { pthread_setcancelstate(cancel_state_, nullptr); }

}  // namespace cudnnshim::os
