#include "shim/guard/blame_linux.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <utility>

#include "loader/os/libraries.h"
#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

constinit std::atomic<os::Code> libc_abort{nullptr};

// `visit` gets each frame, innermost first, and returns whether to go on. The stack may be damaged:
// after a fault in the unwinder, the signal handler jumps back here. No other may run meanwhile.
template <class Visit>
void walk_stack(Visit visit) {
  sigset_t mask;
  sigfillset(&mask);
  sigdelset(&mask, SIGSEGV);
  sigdelset(&mask, SIGBUS);
  sigset_t usual_mask;
  pthread_sigmask(SIG_SETMASK, &mask, &usual_mask);
  std::jmp_buf start;
  if (_setjmp(start) == 0) {
    cudnnshim_thread.unwinding = &start;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* visitor) {
          return (*static_cast<Visit*>(visitor))(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &visit);
  }
  cudnnshim_thread.unwinding = nullptr;
  pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
}

bool is_in_library(const void* code, const char* start_of_name) {
  Dl_info library{};
  return dladdr(code, &library) != 0 && std::strstr(library.dli_fname, start_of_name) != nullptr;
}

bool is_nvidias(const void* code) {
  constexpr std::array names{"/libcudnn", "/libcuda", "/libcublas", "/libnvrtc", "/libnvidia"};
  return std::ranges::any_of(names, [&](const char* name) { return is_in_library(code, name); });
}

// x86 sets its resume flag for a fault, and not for a signal that was sent.
bool shows_fault([[maybe_unused]] const ucontext_t& context) {
#ifdef __x86_64__
  return (context.uc_mcontext.gregs[REG_EFL] & 0x10000) != 0;
#else
  return false;
#endif
}

}  // namespace

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes)
[[gnu::noipa]] Word enter_call(const Call& call, Word (*body)(const Call&)) {
  const Word result = body(call);
  asm volatile("");  // A jump would leave no frame.
  return result;
}

Blame find_blame(int own_signals) {
  const ThreadState& thread = cudnnshim_thread;
  Blame blame;
  bool is_decided = false;
  std::array<const void*, 2> last_code{};
  walk_stack([&](_Unwind_Context* frame) {
    int is_interrupted = 0;
    last_code = {std::bit_cast<const void*>(_Unwind_GetIPInfo(frame, &is_interrupted)),
                 last_code[0]};
    own_signals -= is_interrupted;
    const uintptr_t function = _Unwind_GetRegionStart(frame);
    if (own_signals < 0 || is_gate_to_host(function)) {
      blame.party = Blame::host;
    } else if (function == reinterpret_cast<uintptr_t>(&enter_call)) {
      blame.party = Blame::general_call;
    } else if (awaits_cudnn(frame)) {
      blame = {Blame::fast_call, registers_of_thunk(frame), function};
    } else {
      return true;
    }
    is_decided = true;
    return false;
  });
  // The walk has reached the thread's start, code without unwind data such as a JIT's, or a frame
  // that is smashed. The last address is then rubbish, so the one before counts too.
  if (!is_decided && std::ranges::any_of(last_code, is_nvidias)) {
    const bool has_frame = thread.frame != nullptr && thread.frame_depth == thread.depth();
    blame.party = has_frame ? Blame::general_call : Blame::lost_call;
  }
  return blame;
}

Origin origin_of_signal() {
  Origin origin;
  int frames = 0;
  bool is_past_abort = false;
  uintptr_t last_stack = 0;
  walk_stack([&](_Unwind_Context* frame) {
    int is_interrupted = 0;
    const auto* code = std::bit_cast<const void*>(_Unwind_GetIPInfo(frame, &is_interrupted));
    if (is_past_abort) {
      const bool is_cudnns = is_in_library(code, "/libcudnn");
      if (origin.aborter == nullptr || is_cudnns) origin.aborter = code;
      if (is_cudnns) return false;
    } else if (is_interrupted != 0 && ++origin.signals == 2) {
      // The frame before is the kernel's, whose stack starts with the context.
      origin.is_raised_fault = shows_fault(*std::bit_cast<const ucontext_t*>(last_stack));
    }
    is_past_abort |=
        _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(libc_abort.load());
    last_stack = _Unwind_GetCFA(frame);
    return ++frames < 40;
  });
  return origin;
}

const void* caller_of(const void* return_address) {
  const void* last = nullptr;
  const void* caller = nullptr;
  walk_stack([&](_Unwind_Context* frame) {
    const auto* code = std::bit_cast<const void*>(_Unwind_GetIP(frame));
    if (std::exchange(last, code) == return_address) caller = code;
    return caller == nullptr;
  });
  return caller;
}

void prepare_blame() {
  if (libc_abort != nullptr) return;
  // The unwinder binds its imports at its first use, which takes much stack.
  int frames = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context* /*frame*/, void* count) {
        return ++*static_cast<int*>(count) < 2 ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &frames);
  // Not &abort, which may be a stub in the program or a sanitizer's wrapper.
  libc_abort = os::symbol(os::loaded("libc.so.6"), "abort");
}

}  // namespace cudnnshim::guard
