#include "shim/guard/thunk_frame_linux.h"

#include "shim/guard/platform.h"

#ifdef __x86_64__

#include <algorithm>
#include <bit>

#include "shim/guard/walk_linux.h"

// NOLINTBEGIN(bugprone-reserved-identifier,modernize-avoid-c-arrays): the linker makes these.
extern "C" [[gnu::visibility("hidden")]] const unsigned char __start_cudnnshim_fast[];
extern "C" [[gnu::visibility("hidden")]] const unsigned char __stop_cudnnshim_fast[];
// NOLINTEND(bugprone-reserved-identifier,modernize-avoid-c-arrays)

namespace cudnnshim::guard {
namespace {

constexpr int any_failure = 1;

// The registers that a call preserves: rbx, rbp and r12 to r15, then rsp and the return address.
using Registers = std::array<Word, 8>;
constexpr std::array dwarf_numbers{3, 6, 12, 13, 14, 15};
constexpr std::array context_numbers{REG_RBX, REG_RBP, REG_R12, REG_R13,
                                     REG_R14, REG_R15, REG_RSP, REG_RIP};

// A thunk's unwind data names the address to which cuDNN returns. The section tells this copy's
// thunks from another's.
bool awaits_cudnn(_Unwind_Context* frame) {
  const auto* next = std::bit_cast<const unsigned char*>(_Unwind_GetIP(frame));
  return next >= __start_cudnnshim_fast && next < __stop_cudnnshim_fast &&
         next == _Unwind_GetLanguageSpecificData(frame);
}

std::optional<Registers> innermost_thunk() {
  std::optional<Registers> found;
  walk_stack([&](_Unwind_Context* frame) {
    if (!awaits_cudnn(frame)) return true;
    Registers registers{0, 0, 0, 0, 0, 0, _Unwind_GetCFA(frame), _Unwind_GetIP(frame)};
    std::ranges::transform(dwarf_numbers, registers.begin(),
                           [&](int number) { return _Unwind_GetGR(frame, number); });
    found = registers;
    return false;
  });
  return found;
}

}  // namespace

bool return_into_fast_thunk(ucontext_t& context) {
  const std::optional<Registers> registers = innermost_thunk();
  if (!registers) return false;
  for (size_t i = 0; i < registers->size(); ++i) {
    context.uc_mcontext.gregs[context_numbers[i]] = static_cast<greg_t>((*registers)[i]);
  }
  context.uc_mcontext.gregs[REG_RAX] = any_failure;
  return true;
}

void leave_fast_call() {
  const std::optional<Registers> registers = innermost_thunk();
  if (!registers) return;
  asm volatile(
      "mov (%0), %%rbx; mov 8(%0), %%rbp; mov 16(%0), %%r12; mov 24(%0), %%r13;"
      "mov 32(%0), %%r14; mov 40(%0), %%r15; mov 56(%0), %%rcx; mov 48(%0), %%rsp; jmp *%%rcx"
      :
      : "d"(registers->data()), "a"(any_failure)
      : "memory");
  __builtin_unreachable();
}

// Makes a thunk catch every exception but a thread's cancellation.
extern "C" _Unwind_Reason_Code cudnnshim_fast_personality(int /*version*/, _Unwind_Action actions,
                                                          _Unwind_Exception_Class /*class*/,
                                                          _Unwind_Exception* exception,
                                                          _Unwind_Context* frame) {
  if (!awaits_cudnn(frame)) return _URC_CONTINUE_UNWIND;
  if ((actions & _UA_FORCE_UNWIND) != 0) {
    ++cudnnshim_thread.room;
    return _URC_CONTINUE_UNWIND;
  }
  if ((actions & _UA_SEARCH_PHASE) != 0) return _URC_HANDLER_FOUND;
  cudnnshim_thread.exception = exception;
  _Unwind_SetGR(frame, __builtin_eh_return_data_regno(0), any_failure);
  return _URC_INSTALL_CONTEXT;
}

}  // namespace cudnnshim::guard

#else

namespace cudnnshim::guard {

bool return_into_fast_thunk(ucontext_t& /*context*/) { return false; }
void leave_fast_call() {}

}  // namespace cudnnshim::guard

#endif
