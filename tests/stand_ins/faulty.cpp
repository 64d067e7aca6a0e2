// A cuDNN 9 that crashes on request. Its descriptors are strings, which name the way to crash.
#undef NDEBUG
#include <array>
#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "tests/stand_ins/export.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

// NOLINTBEGIN: every fault here is on purpose.
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wterminate"
namespace {

std::atomic<int> entries{0};
std::atomic<int> waiting{0};
std::mutex lock;
volatile int zero = 0;
bool is_torn_down = false;

using Callback = void (*)(int, void*, const void*, const char*);
Callback callback = nullptr;
void* callback_data = nullptr;

int overflow(int depth) {
  std::array<volatile char, 1000> frame{};
  return overflow(depth + 1) + frame[zero];
}

void segfault() { *reinterpret_cast<volatile int*>(uintptr_t{16} + zero) = 1; }

// As optimised code does, so that a return without the caller's values would show.
void use_preserved_registers() {
#ifdef __x86_64__
  asm volatile(
      "mov $-1, %%rbx; mov $-1, %%r12; mov $-1, %%r13; mov $-1, %%r14; mov $-1, %%r15;"
      "movl $1, 16" ::
          : "rbx", "r12", "r13", "r14", "r15");
#else
  asm volatile("mov x19, #16; mov x20, #-1; mov x21, #-1; fmov d8, x20; str w20, [x19]" ::
                   : "x19", "x20", "x21", "d8");
#endif
}

#ifdef _WIN32
void fail_in_system_way(std::string_view way) {
  if (way == "structured") RaiseException(0xC0001234, 0, 0, nullptr);
  if (way == "microsoft_throw") RaiseException(0xE06D7363, EXCEPTION_NONCONTINUABLE, 0, nullptr);
  if (way == "exit_process") ExitProcess(7);
}
#else
void terminate() noexcept { throw std::runtime_error("from a noexcept function"); }

void fail_in_system_way(std::string_view way) {
  if (way == "bus") {
    zero = *static_cast<char*>(mmap(nullptr, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0));
  }
  if (way == "assert") assert(zero == 1);
  if (way == "terminate") terminate();
  if (way == "heap") {
    // A second thread makes malloc lock, and it aborts with the lock held.
    std::thread([] {}).join();
    auto* block = static_cast<size_t*>(std::malloc(100'000));
    block[100'000 / sizeof(size_t) + 1] = ~size_t{0};
    zero = std::malloc(100'000) != nullptr;
  }
  if (way == "smash") {
    std::memset(__builtin_frame_address(0), 0x41, 16);
    segfault();
  }
  if (way == "signal") raise(SIGUSR1);
  while (way == "wait") pause();
}
#endif

void fail(std::string_view way) {
  if (way == "segfault") use_preserved_registers();
  if (way == "divide") zero = entries / zero;
  if (way == "illegal") __builtin_trap();
  if (way == "overflow") overflow(0);
  if (way == "null_call") reinterpret_cast<void (*)()>(uintptr_t{0} + zero)();
  if (way == "abort") std::abort();
  if (way == "exit") std::exit(7);
  if (way == "throw") throw std::runtime_error("no {good}");
  if (way == "throw_int") throw 1;
  if (way == "callback") callback(0, callback_data, std::array<long long, 32>{}.data(), "");
  if (way == "locked") {
    lock.lock();
    segfault();
  }
  fail_in_system_way(way);
}

int enter() {
  ++entries;
  const std::lock_guard hold(lock);
  return 0;
}

}  // namespace

FAKE_EXPORT int fakeEntries() { return entries; }
FAKE_EXPORT int fakeWaiting() { return waiting; }

FAKE_EXPORT size_t cudnnGetVersion() { return enter() + 90501; }
FAKE_EXPORT size_t cudnnGetCudartVersion() { return enter() + 12040; }
FAKE_EXPORT const char* cudnnGetErrorString() { return enter() + "the backend's text"; }
FAKE_EXPORT int cudnnCreateTensorDescriptor() { return enter(); }
FAKE_EXPORT int cudnnDestroyTensorDescriptor() { return enter(); }

// It fails once `together` threads have arrived.
FAKE_EXPORT int cudnnSetTensor4dDescriptor(const char* way, int, int, int together) {
  enter();
  if (*way != '\0') {
    for (++waiting; waiting < together;) std::this_thread::yield();
    fail(way);
  }
  return 0;
}

FAKE_EXPORT int cudnnSetLRNDescriptor(const char* way) {
  fail(way);
  return 0;
}

FAKE_EXPORT int cudnnSetCallback(unsigned, void* data, Callback function) {
  callback = function;
  callback_data = data;
  return 0;
}

FAKE_EXPORT int cudnnGetCallback(unsigned*, void** data, Callback* function) {
  *function = callback;
  *data = callback_data;
  return 0;
}

// As CUDA does, it sets up its end at the first use.
FAKE_EXPORT int cudnnCreate() {
  return std::atexit([] { is_torn_down = true; });
}

FAKE_EXPORT int cudnnDestroy() {
  if (is_torn_down) segfault();
  return enter();
}
// NOLINTEND
