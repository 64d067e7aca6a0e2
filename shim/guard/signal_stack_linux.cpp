// Stacks for the signal handler: a thread's own may have overflowed, and the host's may be small.
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <csignal>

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
  cudnnshim_thread.count = 0;  // A later destructor may call cuDNN again.
}

// The thread's own, which it keeps until its end. Null if there is no memory.
char* own_signal_stack() {
  // One more than the key. Racing threads may each make one.
  static constinit std::atomic<pthread_key_t> known_key{0};
  if (pthread_key_t made = 0, none = 0; known_key == 0) {
    if (pthread_key_create(&made, &release) != 0) return nullptr;
    if (!known_key.compare_exchange_strong(none, made + 1)) pthread_key_delete(made);
  }
  const pthread_key_t key = known_key - 1;
  void* memory = pthread_getspecific(key);
  if (memory == nullptr) {
    memory = mmap(nullptr, fence_size + stack_size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
    mprotect(memory, fence_size, PROT_NONE);
    pthread_setspecific(key, memory);
  }
  return static_cast<char*>(memory) + fence_size;
}

struct SpareStack {
  void (*work)(const void*);
  const void* data;
  ucontext_t there;
  ucontext_t back;
  std::array<char, 128 << 10> memory;
};
SpareStack spare;

}  // namespace

void prepare_thread() {
  install_handlers();
  stack_t current{};
  if (sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
  const stack_t ours{own_signal_stack(), 0, stack_size};
  if (ours.ss_sp != nullptr) sigaltstack(&ours, nullptr);
}

void with_enough_stack(void (*work)(const void*), const void* data) {
  spare.work = work;
  spare.data = data;
  getcontext(&spare.there);
  spare.there.uc_stack = {spare.memory.data(), 0, spare.memory.size()};
  spare.there.uc_link = &spare.back;
  // The kernel would take the signal stack for free, and put the next signal over our handler.
  sigfillset(&spare.there.uc_sigmask);
  makecontext(
      &spare.there, [] { spare.work(spare.data); }, 0);
  swapcontext(&spare.back, &spare.there);
}

}  // namespace cudnnshim::guard
