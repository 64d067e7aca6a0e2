// A lock that a forked child never finds held, with whole data behind it: a fork takes them all.
#pragma once

#include <atomic>
#include <mutex>

namespace cudnnshim::os {

#ifdef _WIN32
// MinGW's std::mutex cannot be constinit.
class PlainMutex {
 public:
  void lock();
  [[nodiscard]] bool try_lock();
  void unlock();

 private:
  void* state_ = nullptr;
};
#else
using PlainMutex = std::mutex;
#endif

// Once used, it must never be destroyed. Its holder must take no other, and call neither cuDNN nor
// the host. Keep them few: ThreadSanitizer lets a thread hold only 64 locks.
class ForkSafeMutex {
 public:
  void lock();
  [[nodiscard]] bool try_lock();
  void unlock();

 private:
  void enlist();
  static void lock_all();
  static void unlock_all();

  PlainMutex mutex_;
  std::atomic<bool> is_listed_{false};
  ForkSafeMutex* next_ = nullptr;
};

}  // namespace cudnnshim::os
