// Whose code a thread was running when something went wrong. Only its stack can tell: a signal
// handler of the host's may have interrupted a call, or have jumped out of it.
#pragma once

#include <ucontext.h>
#include <unwind.h>

#include <array>

#include "shim/base/slot.h"

namespace cudnnshim::guard {

#ifdef __x86_64__
inline auto& program_counter(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
#else
inline auto& program_counter(ucontext_t& context) { return context.uc_mcontext.pc; }
#endif

// The registers that a call preserves: rbx, rbp and r12 to r15, then rsp and the return address.
using ThunkRegisters = std::array<Word, 8>;
inline const Word* stack_of(const ThunkRegisters& thunk) {
  return from_bits<const Word*>(thunk[6]);
}

struct Blame {
  enum Party {
    host,
    general_call,  // That of the thread's frame.
    fast_call,
    lost_call,  // It is cuDNN's, but the stack does not lead back to the shim.
  };

  Party party = host;
  ThunkRegisters thunk{};
  uintptr_t thunk_start = 0;
};

// The first `own_signals` signals on the stack tell of the trouble. A further one has started a
// handler of the host's.
Blame find_blame(int own_signals);

// Why this process has sent this thread a signal.
struct Origin {
  const void* aborter = nullptr;  // Who called abort, if anyone.
  int signals = 0;                // On the stack since then.
  // A host's handler in front of ours, such as Python's faulthandler, raises a fault again.
  bool is_raised_fault = false;
};
Origin origin_of_signal();

// Before the first signal.
void prepare_blame();

// Calls the body from a frame that stands for the general way.
Word enter_call(const Call& call, Word (*body)(const Call&));

// In fast_thunk_linux.cpp. Both ways back make it seem that cuDNN has failed.
bool awaits_cudnn(_Unwind_Context* frame);
ThunkRegisters registers_of_thunk(_Unwind_Context* frame);
void return_into_thunk(const ThunkRegisters& registers, ucontext_t& signal_context);
[[noreturn]] void jump_into_thunk(const ThunkRegisters& registers);

}  // namespace cudnnshim::guard
