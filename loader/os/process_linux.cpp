#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "loader/os/process.h"

namespace cudnnshim::os {
namespace {

constinit std::atomic<bool> exiting{false};

}  // namespace

int process_id() { return getpid(); }

int thread_id() { return static_cast<int>(syscall(SYS_gettid)); }

void in_forked_child(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }

bool is_exiting() { return exiting; }

// Handlers run in reverse order, so this one comes before CUDA's.
void watch_for_exit() {
  static constinit std::atomic<bool> is_watching{false};
  if (!is_watching.exchange(true)) std::atexit([] { exiting = true; });
}

// glibc lets a handler call exit again. It then runs the remaining ones, and ends with the new
// code.
void review_successful_exit(int (*review)()) {
  const auto handler = [](int code, void* function) {
    const int instead = (code & 0xFF) == 0 ? reinterpret_cast<int (*)()>(function)() : 0;
    if (instead != 0) std::exit(instead);
  };
  on_exit(handler, reinterpret_cast<void*>(review));
}

void end_process(int code) { _exit(code); }

}  // namespace cudnnshim::os
