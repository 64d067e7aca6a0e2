// What the guard knows of a thread. It must stay small: on Linux it takes static TLS, of which
// glibc keeps only a little for libraries that are loaded late.
#pragma once

#include <csetjmp>

#include "shim/base/shared_state.h"
#include "shim/base/slot.h"

#ifdef _WIN32
#define CUDNNSHIM_THREAD_LOCAL __thread
#define CUDNNSHIM_SET_JUMP(buffer) setjmp(buffer)
#else
#define CUDNNSHIM_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CUDNNSHIM_SET_JUMP(buffer) _setjmp(buffer)
#endif

#if defined(__x86_64__) && defined(__linux__)
#define CUDNNSHIM_HAS_FAST_THUNKS 1
#else
#define CUDNNSHIM_HAS_FAST_THUNKS 0
#endif

namespace cudnnshim::guard {

// A call that came the general way. One through a fast thunk has no record.
struct Frame {
  const Call* call;
  const void* stack;
  int room;  // The thread's, inside this call.
  std::jmp_buf start;
};

struct ThreadState {
  static constexpr int full_room = 1 << 20;

  [[nodiscard]] bool is_in_call() const { return room > 0 && room < full_room; }
  // The record of the innermost call, if it has one.
  [[nodiscard]] Frame* innermost() const {
    return frame != nullptr && frame->room == room ? frame : nullptr;
  }

  // 0 until the thread is prepared; then full_room, less one for each call that it is in. So one
  // subtraction in a fast thunk both checks and counts. Assembly code expects it first.
  int room = 0;
  Frame* frame = nullptr;
  Fault fault;                 // Set from a fault until its call returns.
  void* exception = nullptr;   // The same, for an exception that has reached a fast thunk.
  os::Code entered = nullptr;  // The last function that a general call has entered.
  std::jmp_buf* unwinding = nullptr;
};

extern "C" constinit CUDNNSHIM_THREAD_LOCAL ThreadState cudnnshim_thread;

}  // namespace cudnnshim::guard
