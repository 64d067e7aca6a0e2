#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "shim/system/system.h"

namespace cudnnshim::system {
namespace {

constinit std::atomic<bool> exiting{false};

// The kernel reads the new mask before it rejects the invalid operation.
bool is_page_readable(uintptr_t address) {
  constexpr size_t mask_size = 8;
  syscall(SYS_rt_sigprocmask, ~0, address, nullptr, mask_size);
  return errno != EFAULT;
}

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

bool is_readable(const void* address, size_t size) {
  constexpr uintptr_t page = 4096;
  const auto start = reinterpret_cast<uintptr_t>(address);
  const int error = errno;
  bool readable = start >= page && start + size >= start;
  for (uintptr_t at = start / page * page; readable && at < start + size; at += page) {
    readable = is_page_readable(at);
  }
  errno = error;
  return readable;
}

Location locate(const void* code) {
  Location location;
  Dl_info library{};
  if (dladdr(code, &library) != 0) {
    std::string_view(library.dli_fname).copy(location.file.data(), location.file.size() - 1);
  }
  location.offset =
      reinterpret_cast<uintptr_t>(code) - reinterpret_cast<uintptr_t>(library.dli_fbase);
  return location;
}

}  // namespace cudnnshim::system
