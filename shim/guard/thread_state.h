// What the guard knows of a thread. It must stay small: on Linux it takes static TLS, of which
// glibc keeps only a little for libraries that are loaded late.
#pragma once

#include <csetjmp>

#include "shim/base/shared_state.h"
#include "shim/base/slot.h"

#ifdef _WIN32
#define CUDNNSHIM_THREAD_LOCAL __thread
#else
#define CUDNNSHIM_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#endif

namespace cudnnshim::guard {

// The way back from a call that came the general way. One through a fast thunk has none.
struct Frame;

struct ThreadState {
  static constexpr int64_t one_call = 1 << 30;

  // How many calls the thread has begun and not ended, since it last entered a callback. It is too
  // high once the host has jumped out of one, so only 0 proves anything.
  [[nodiscard]] int depth() const { return static_cast<int>(count & (one_call - 1)); }
  void set_depth(int wanted) { count += wanted - depth(); }

  // The calls that are left until the thread is prepared again, times one_call, plus the depth. So
  // one subtraction in a fast thunk keeps both. Assembly code expects it first.
  int64_t count = 0;
  Frame* frame = nullptr;
  int frame_depth = 0;           // The depth inside that frame's call.
  bool has_host_thrown = false;  // An exception has come out of a callback.
  Undone undone = Undone::no;    // Set from a failure of the shim's until its call returns.
  bool has_failed = false;       // A call that would have been fatal alone.
  uint8_t unrepaired_faults = 0;
  Fault fault;                 // Set from a fault until its call returns.
  void* exception = nullptr;   // The same, for an exception that has reached a fast thunk.
  os::Code entered = nullptr;  // The last function that an adapter or a general call has entered.
  std::jmp_buf* unwinding = nullptr;
};

extern "C" constinit CUDNNSHIM_THREAD_LOCAL ThreadState cudnnshim_thread;

// Gives the thread another frame and depth for a scope, which may end by cancellation.
class Nested {
 public:
  Nested(Frame* frame, int depth) {
    thread_.frame = frame;
    thread_.frame_depth = depth;
    thread_.set_depth(depth);
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() {
    thread_.set_depth(depth_);
    thread_.frame_depth = frame_depth_;
    thread_.frame = frame_;
  }

 private:
  ThreadState& thread_ = cudnnshim_thread;
  Frame* frame_ = thread_.frame;
  int frame_depth_ = thread_.frame_depth;
  int depth_ = thread_.depth();
};

}  // namespace cudnnshim::guard
