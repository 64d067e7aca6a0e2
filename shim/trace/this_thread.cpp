#include "shim/trace/this_thread.h"

#include <atomic>

#include "loader/os/process.h"
#include "shim/guard/thread_state.h"

namespace cudnnshim::trace {
namespace {

constinit CUDNNSHIM_THREAD_LOCAL Thread known_thread;
constinit std::atomic<unsigned> threads_seen{0};

}  // namespace

Thread& this_thread() {
  Thread& thread = known_thread;
  if (thread.serial == 0) {
    thread = {os::process_id(), os::thread_id(), ++threads_seen, 0, os::own_stack()};
  }
  return thread;
}

void renew_ids() {
  known_thread.process = os::process_id();
  known_thread.id = os::thread_id();
}

bool can_read(const void* address, size_t size) {
  const os::Stack stack = this_thread().stack;
  // On a coroutine's stack, this lies outside the thread's.
  const Word frame = to_bits(__builtin_frame_address(0));
  const Word start = to_bits(address);
  return (stack.low <= frame && frame <= start && start < stack.high &&
          size <= stack.high - start) ||
         os::is_readable(address, size);
}

}  // namespace cudnnshim::trace
