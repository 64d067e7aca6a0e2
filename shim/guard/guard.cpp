#include "shim/guard/guard.h"

#include <utility>

#include "shim/base/settings.h"
#include "shim/guard/crash.h"
#include "shim/guard/platform.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace cudnnshim::guard {

constinit CUDNNSHIM_THREAD_LOCAL ThreadState cudnnshim_thread;

namespace {

void contain_here(const Fault& fault) {
  ThreadState& thread = cudnnshim_thread;
  if (!thread.is_in_call() || !note_fault(fault)) return;
  if (Frame* frame = thread.innermost()) std::longjmp(frame->start, 1);
  leave_fast_call();
  announce_uncontained(std::exchange(thread.fault, {}));
}

void join_other_copies(void (*cut_off)()) {
  static constinit SharedState::Copy copy{&contain_here, nullptr, nullptr};
  static constinit std::atomic<bool> has_joined{false};
  SharedState& state = shared_state();
  if (has_joined.exchange(true)) return;
  copy.cut_off_backend = cut_off;
  copy.next = state.copies;
  while (!state.copies.compare_exchange_weak(copy.next, &copy)) {
  }
}

// Also when the thread is cancelled inside the call.
class Entered {
 public:
  explicit Entered(Frame& frame) : outer_(std::exchange(cudnnshim_thread.frame, &frame)) {
    frame.room = --cudnnshim_thread.room;
    room_ = frame.room + 1;
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    cudnnshim_thread.frame = outer_;
    cudnnshim_thread.room = room_;
  }

 private:
  Frame* outer_;
  int room_;
};

std::optional<Word> run_in_frame(const Call& call, Word (*body)(const Call&)) {
  Frame frame;
  frame.call = &call;
  frame.stack = __builtin_frame_address(0);
  const Entered entered(frame);
  if (CUDNNSHIM_SET_JUMP(frame.start) != 0) return std::nullopt;
  return call_watched(call, body);
}

}  // namespace

void arm(void (*cut_off)()) {
  join_other_copies(cut_off);
  if (settings().guard != GuardMode::off) install_handlers();
}

void prepare() {
  if (cudnnshim_thread.room != 0) return;
  if (settings().guard != GuardMode::off) prepare_thread();
  cudnnshim_thread.room = ThreadState::full_room;
}

std::optional<Word> run(const Call& call, Word (*body)(const Call&)) {
  const std::optional<Word> result = run_in_frame(call, body);
  if (!result) {
    recover_thread();
    announce_crash(std::exchange(cudnnshim_thread.fault, {}), &call);
  }
  return result;
}

void contain(const Fault& fault) {
  const SharedState* state = known_shared_state();
  if (state == nullptr) return;
  for (const SharedState::Copy* copy = state->copies; copy != nullptr; copy = copy->next) {
    copy->contain(fault);
  }
}

bool note_fault(const Fault& fault) {
  ThreadState& thread = cudnnshim_thread;
  if (settings().guard == GuardMode::fatal) {
    const Frame* frame = thread.innermost();
    announce_crash(fault, frame != nullptr ? frame->call : nullptr);
    return false;
  }
  thread.fault = fault;
#ifdef __SANITIZE_ADDRESS__
  __asan_handle_no_return();  // The frames that are about to be left must lose their red zones.
#endif
  return true;
}

}  // namespace cudnnshim::guard
