// A thread whose stack has overflowed needs another for the signal handler.
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <optional>

#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

// The host's handlers run on it too. Only the pages that are used cost memory.
constexpr size_t stack_size = 1 << 20;
constexpr size_t fence_size = 64 << 10;

void release(void* memory) {
  stack_t current{};
  sigaltstack(nullptr, &current);
  if (current.ss_sp == static_cast<char*>(memory) + fence_size) {
    const stack_t none{nullptr, SS_DISABLE, 0};
    if (sigaltstack(&none, nullptr) != 0) return;  // The thread is ending from inside a handler.
  }
  munmap(memory, fence_size + stack_size);
  cudnnshim_thread.room = 0;  // A later destructor may call cuDNN again.
}

}  // namespace

void prepare_thread() {
  static const std::optional<pthread_key_t> key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    return pthread_key_create(&made, &release) == 0 ? std::optional(made) : std::nullopt;
  }();
  install_handlers();
  stack_t current{};
  if (!key || sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;

  void* memory = mmap(nullptr, fence_size + stack_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return;  // NOLINT(performance-no-int-to-ptr)
  mprotect(memory, fence_size, PROT_NONE);
  const stack_t ours{static_cast<char*>(memory) + fence_size, 0, stack_size};
  sigaltstack(&ours, nullptr);
  pthread_setspecific(*key, memory);
}

}  // namespace cudnnshim::guard
