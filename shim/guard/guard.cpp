#include "shim/guard/guard.h"

#include <utility>

#include "shim/base/settings.h"
#include "shim/guard/crash.h"
#include "shim/guard/ignored_failures.h"
#include "shim/guard/platform.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace cudnnshim::guard {

constinit CUDNNSHIM_THREAD_LOCAL ThreadState cudnnshim_thread;

namespace {

// The handlers are back in front of the host's within this many of a thread's calls.
constexpr int calls_between_checks = 1000;

void join_other_copies(void (*cut_off)()) {
  static constinit SharedState::Copy copy{&leave_call, &take_signal, &run_for_host, nullptr,
                                          nullptr};
  static constinit std::atomic<bool> has_joined{false};
  SharedState& state = shared_state();
  if (has_joined.exchange(true)) return;
  copy.cut_off_backend = cut_off;
  copy.next = state.copies;
  while (!state.copies.compare_exchange_weak(copy.next, &copy)) {
  }
}

}  // namespace

void arm(void (*cut_off)()) {
  join_other_copies(cut_off);
  if (settings().guard == GuardMode::off) return;
  install_handlers();
  judge_at_exit();  // Now, because after a crash it may not allocate.
}

void prepare() {
  ThreadState& thread = cudnnshim_thread;
  if (thread.count < ThreadState::one_call) {
    if (settings().guard != GuardMode::off) prepare_thread();
    thread.count = calls_between_checks * ThreadState::one_call + thread.depth();
  }
  thread.count -= ThreadState::one_call;
}

std::optional<Word> run(const Call& call, Word (*body)(const Call&)) {
  const Word result = call_watched(call, body);
  return announce_noted_fault(call) ? std::nullopt : std::optional(result);
}

bool announce_noted_fault(const Call& call) {
  Fault& fault = cudnnshim_thread.fault;
  if (fault.kind == nullptr) return false;
  recover_thread();
  announce_crash(std::exchange(fault, {}), &call);
  return true;
}

// A walk of the stack knows its frame by the function's address.
#ifdef __clang__
[[gnu::noinline]]
#else
[[gnu::noipa]]
#endif
void run_for_host(void (*code)(const void*), const void* data) {
  struct Outcome {
    bool has_returned = false;
    ~Outcome() { cudnnshim_thread.has_host_thrown = !has_returned; }
  } outcome;
  const Nested outside_any_call(nullptr, 0);
  code(data);
  outcome.has_returned = true;
}

bool is_gate_to_host(uintptr_t function) {
  const SharedState* state = known_shared_state();
  for (const SharedState::Copy* copy = state->copies; copy != nullptr; copy = copy->next) {
    if (function == reinterpret_cast<uintptr_t>(copy->run_for_host)) return true;
  }
  return false;
}

void contain(const Fault& fault) {
  const SharedState* state = known_shared_state();
  if (state == nullptr) return;
  for (const SharedState::Copy* copy = state->copies; copy != nullptr; copy = copy->next) {
    copy->contain(fault);
  }
}

bool note_fault(const Fault& fault, const Call& call) {
  if (settings().guard == GuardMode::fatal) {
    announce_fatal(fault, &call);
    return false;
  }
  cudnnshim_thread.fault = fault;
#ifdef __SANITIZE_ADDRESS__
  __asan_handle_no_return();  // The frames that are about to be left must lose their red zones.
#endif
  return true;
}

}  // namespace cudnnshim::guard
