// The frame of a fast thunk on Linux: finding it, reading it, and going back into it.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "shim/guard/blame_linux.h"
#include "shim/guard/thread_state.h"
#include "shim/guard/thunk_call.h"

#ifdef __x86_64__

// NOLINTBEGIN(bugprone-reserved-identifier,modernize-avoid-c-arrays): the linker makes these.
extern "C" [[gnu::visibility("hidden")]] const unsigned char __start_cudnnshim_fast[];
extern "C" [[gnu::visibility("hidden")]] const unsigned char __stop_cudnnshim_fast[];
// NOLINTEND(bugprone-reserved-identifier,modernize-avoid-c-arrays)

namespace cudnnshim::guard {
namespace {

static_assert(offsetof(ThreadState, count) == 0 && ThreadState::one_call == 1 << 30);

constexpr int any_failure = 1;

constexpr std::array dwarf_numbers{3, 6, 12, 13, 14, 15};
constexpr std::array context_numbers{REG_RBX, REG_RBP, REG_R12, REG_R13,
                                     REG_R14, REG_R15, REG_RSP, REG_RIP};

}  // namespace

// A thunk's unwind data names the address to which cuDNN returns. The section tells this copy's
// thunks from another's.
bool awaits_cudnn(_Unwind_Context* frame) {
  const auto* next = std::bit_cast<const unsigned char*>(_Unwind_GetIP(frame));
  return next >= __start_cudnnshim_fast && next < __stop_cudnnshim_fast &&
         next == _Unwind_GetLanguageSpecificData(frame);
}

ThunkRegisters registers_of_thunk(_Unwind_Context* frame) {
  ThunkRegisters registers{0, 0, 0, 0, 0, 0, _Unwind_GetCFA(frame), _Unwind_GetIP(frame)};
  std::ranges::transform(dwarf_numbers, registers.begin(),
                         [&](int number) { return _Unwind_GetGR(frame, number); });
  return registers;
}

void return_into_thunk(const ThunkRegisters& registers, ucontext_t& signal_context) {
  for (size_t i = 0; i < registers.size(); ++i) {
    signal_context.uc_mcontext.gregs[context_numbers[i]] = static_cast<greg_t>(registers[i]);
  }
  signal_context.uc_mcontext.gregs[REG_RAX] = any_failure;
}

void jump_into_thunk(const ThunkRegisters& registers) {
  asm volatile(
      "mov (%0), %%rbx; mov 8(%0), %%rbp; mov 16(%0), %%r12; mov 24(%0), %%r13;"
      "mov 32(%0), %%r14; mov 40(%0), %%r15; mov 56(%0), %%rcx; mov 48(%0), %%rsp; jmp *%%rcx"
      :
      : "d"(registers.data()), "a"(any_failure)
      : "memory");
  __builtin_unreachable();
}

// Makes a thunk catch every exception but the host's own and a thread's cancellation.
extern "C" _Unwind_Reason_Code cudnnshim_fast_personality(int /*version*/, _Unwind_Action actions,
                                                          _Unwind_Exception_Class /*class*/,
                                                          _Unwind_Exception* exception,
                                                          _Unwind_Context* frame) {
  if (!awaits_cudnn(frame)) return _URC_CONTINUE_UNWIND;
  if ((actions & _UA_SEARCH_PHASE) != 0) {
    return find_blame(0).party == Blame::host ? _URC_CONTINUE_UNWIND : _URC_HANDLER_FOUND;
  }
  if ((actions & _UA_HANDLER_FRAME) == 0) {
    --cudnnshim_thread.count;
    return _URC_CONTINUE_UNWIND;
  }
  cudnnshim_thread.exception = exception;
  _Unwind_SetGR(frame, __builtin_eh_return_data_regno(0), any_failure);
  return _URC_INSTALL_CONTEXT;
}

ThunkCall read_thunk_call(Slot& slot, const Word* saved) {
  const Signature& signature = slot.signature();
  const auto is_float = [](const ParameterInfo& parameter) {
    const Kind kind = parameter.value.kind;
    return parameter.passing == Passing::value && (kind == Kind::float32 || kind == Kind::float64);
  };
  const auto floats = std::ranges::count_if(signature.parameters, is_float);
  const auto stacked = std::max<ptrdiff_t>(std::ssize(signature.parameters) - floats - 6, 0);
  const Word* next_float = saved + stacked;
  const Word* in_registers = next_float + floats;
  ThunkCall call{slot, {}, from_bits<const void*>(saved[signature.parameters.size() | 1])};
  for (size_t i = 0, integer = 0; i < signature.parameters.size(); ++i) {
    if (is_float(signature.parameters[i])) {
      call.arguments[i] = *next_float++;
    } else {
      call.arguments[i] = integer < 6 ? in_registers[integer] : saved[integer - 6];
      ++integer;
    }
  }
  return call;
}

}  // namespace cudnnshim::guard

#else

namespace cudnnshim::guard {

bool awaits_cudnn(_Unwind_Context* /*frame*/) { return false; }
ThunkRegisters registers_of_thunk(_Unwind_Context* /*frame*/) { std::abort(); }
void return_into_thunk(const ThunkRegisters& /*registers*/, ucontext_t& /*signal_context*/) {}
void jump_into_thunk(const ThunkRegisters& /*registers*/) { std::abort(); }
ThunkCall read_thunk_call(Slot& /*slot*/, const Word* /*saved*/) { std::abort(); }

}  // namespace cudnnshim::guard

#endif
