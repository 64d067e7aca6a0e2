#include "loader/os/fork_safe_mutex.h"

#include <thread>

#include "loader/os/thread.h"

namespace cudnnshim::os {
namespace {

constinit PlainMutex list_mutex;
constinit ForkSafeMutex* listed_mutexes = nullptr;
constinit std::atomic<bool> watches_forks{false};

// Racing threads may each have registered the fork handlers, so they count.
constinit std::atomic<int> fork_holds{0};
std::atomic<std::thread::id> forking_thread;

// The host's own fork handlers may call cuDNN, on the thread that has every lock already.
bool holds_all() { return fork_holds != 0 && forking_thread == std::this_thread::get_id(); }

}  // namespace

void ForkSafeMutex::lock() {
  if (holds_all()) return;
  enlist();
  mutex_.lock();
}

bool ForkSafeMutex::try_lock() {
  if (holds_all()) return true;
  enlist();
  return mutex_.try_lock();
}

void ForkSafeMutex::unlock() {
  if (!holds_all()) mutex_.unlock();
}

void ForkSafeMutex::enlist() {
  if (is_listed_.load(std::memory_order_acquire)) return;
  if (!watches_forks) {
    around_fork(&lock_all, &unlock_all);
    watches_forks = true;
  }
  const std::lock_guard lock(list_mutex);
  if (is_listed_) return;
  next_ = listed_mutexes;
  listed_mutexes = this;
  is_listed_ = true;
}

void ForkSafeMutex::lock_all() {
  if (!holds_all()) {
    list_mutex.lock();
    for (ForkSafeMutex* each = listed_mutexes; each != nullptr; each = each->next_) {
      each->mutex_.lock();
    }
    forking_thread = std::this_thread::get_id();
  }
  ++fork_holds;
}

void ForkSafeMutex::unlock_all() {
  if (--fork_holds != 0) return;
  for (ForkSafeMutex* each = listed_mutexes; each != nullptr; each = each->next_) {
    each->mutex_.unlock();
  }
  list_mutex.unlock();
}

}  // namespace cudnnshim::os
