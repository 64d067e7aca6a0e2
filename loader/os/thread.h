// What the host may do to a thread while it runs our code: fork, or cancel it.
#pragma once

namespace cudnnshim::os {

// From now on, a thread that forks runs `before`, and then `after` in both processes.
void around_fork(void (*before)(), void (*after)());

// At its end errno, and on Windows the last error, are as they were.
class KeptError {
 public:
  KeptError() noexcept;
  KeptError(const KeptError&) = delete;
  KeptError& operator=(const KeptError&) = delete;
  ~KeptError();

 private:
  int error_;
  [[maybe_unused]] int system_error_ = 0;
};

// For as long as one lives, the thread cannot be cancelled, and its error is kept. It belongs
// around our own work, never around a call of the client's.
class OwnWork {
 public:
  OwnWork() noexcept;
  OwnWork(const OwnWork&) = delete;
  OwnWork& operator=(const OwnWork&) = delete;
  ~OwnWork();

 private:
  KeptError error_;
  [[maybe_unused]] int cancel_state_ = 0;
};

}  // namespace cudnnshim::os
