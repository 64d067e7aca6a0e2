// The guard on Windows is a handler on the call's own frame. It sees only what cuDNN and the driver
// do not handle themselves, and nothing that happens outside a call.
#include <malloc.h>
#include <unwind.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "shim/base/settings.h"
#include "shim/guard/platform.h"
#include "shim/guard/repairs_windows.h"
#include "shim/guard/thunk_call.h"

namespace cudnnshim::guard {

extern "C" {
Word cudnnshim_call_watched(const Call& call, Word (*body)(const Call&));
EXCEPTION_DISPOSITION cudnnshim_on_exception(EXCEPTION_RECORD* record, void* frame,
                                             CONTEXT* context, DISPATCHER_CONTEXT* dispatcher);
// NOLINTNEXTLINE(bugprone-reserved-identifier): libgcc's, which Clang's <unwind.h> lacks.
EXCEPTION_DISPOSITION _GCC_specific_handler(EXCEPTION_RECORD*, void*, CONTEXT*, DISPATCHER_CONTEXT*,
                                            _Unwind_Personality_Fn);
// A thread with less goes the general way. 0 while the guard is off.
constinit std::atomic<ULONG> cudnnshim_stack_reserve{0};
}

// GCC has no __try. As in a fast thunk, the handler's data is the address to which the call
// returns, and that must not be an epilogue: the system asks no handler there.
asm(R"(
  .text
  .seh_proc cudnnshim_call_watched
cudnnshim_call_watched:
  mov %rcx, 8(%rsp)
  sub $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  call *%rdx
.Lwatched_return:
  nop
  add $40, %rsp
  ret
  .seh_handler cudnnshim_on_exception, @except
  .seh_handlerdata
  .rva .Lwatched_return
  .text
  .seh_endproc
)");

#ifdef _LIBCPP_VERSION
// When LLVM's unwinder runs a destructor, it overwrites what libgcc has noted of the `catch` that
// an exception is on its way to, and a host that was built by MinGW would hang. So in this unit,
// which has the frames between a callback and the host, the exception then seeks its `catch` anew.
asm(R"(
  .text
_Unwind_Resume:
  jmp _Unwind_RaiseException
)");
#endif

namespace {

constexpr int any_failure = 1;

// A frame that has our handler.
struct WatchedFrame {
  DWORD64 stack;
  DWORD64 module;
  DWORD function;
  const void* handler_data;

  [[nodiscard]] DWORD64 return_address() const {
    return module + *static_cast<const DWORD*>(handler_data);
  }

  [[nodiscard]] bool is_thunk() const {
    return module + function != reinterpret_cast<DWORD64>(&cudnnshim_call_watched);
  }

  // The frames are laid out above, and in fast_thunk_windows.h.
  [[nodiscard]] bool may_leave(const Fault& fault) const {
    if (!is_thunk()) return note_fault(fault, **std::bit_cast<const Call* const*>(stack + 48));
    Slot& slot = slot_of_thunk(module + function);
    const size_t pushed = (std::max<size_t>(slot.signature().parameters.size(), 4) - 4) | 1;
    const auto* saved = std::bit_cast<const Word*>(stack + 40) + pushed;
    return note_fault(fault, read_thunk_call(slot, saved).call());
  }

  // Returns only if the crash is to be fatal.
  void leave(const Fault& fault, EXCEPTION_RECORD* record) const {
    if (!may_leave(fault)) return;
    CONTEXT scratch;
    RtlUnwindEx(std::bit_cast<void*>(stack), std::bit_cast<void*>(return_address()), record,
                std::bit_cast<void*>(intptr_t{any_failure}), &scratch, nullptr);
  }
};

struct Surrounding {
  bool is_callback = false;
  std::optional<WatchedFrame> call;
};

// What the code runs in most directly: a callback of the host's, a call of ours, or neither.
Surrounding surrounding_of(CONTEXT context) {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  while (context.Rsp >= low && context.Rsp + sizeof(DWORD64) <= high) {
    low = context.Rsp + 1;
    const DWORD64 code = context.Rip;
    WatchedFrame frame{};
    auto* function = RtlLookupFunctionEntry(code, &frame.module, nullptr);
    if (function == nullptr) {  // It has no frame.
      context.Rip = *std::bit_cast<const DWORD64*>(context.Rsp);
      context.Rsp += sizeof(DWORD64);
      continue;
    }
    frame.function = function->BeginAddress;
    if (is_gate_to_host(frame.module + frame.function)) return {true, {}};
    void* data = nullptr;
    const auto handler = RtlVirtualUnwind(UNW_FLAG_EHANDLER, frame.module, code, function, &context,
                                          &data, &frame.stack, nullptr);
    frame.handler_data = data;
    const bool is_ours =
        reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(&cudnnshim_on_exception);
    if (is_ours && code == frame.return_address()) return {false, frame};
  }
  return {};
}

// An exception that was raised on purpose has an address in the system. Its caller says more.
const void* culprit(CONTEXT context) {
  for (int depth = 0; depth < 8 && is_systems_code(context.Rip); ++depth) {
    DWORD64 base = 0;
    auto* function = RtlLookupFunctionEntry(context.Rip, &base, nullptr);
    if (function == nullptr) break;
    void* data = nullptr;
    DWORD64 frame = 0;
    RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &data, &frame,
                     nullptr);
  }
  return std::bit_cast<const void*>(context.Rip);
}

Fault fault_of(const EXCEPTION_RECORD& record, const CONTEXT& context) {
  constexpr DWORD microsoft_cpp_exception = 0xE06D7363;
  const void* code = culprit(context);
  switch (record.ExceptionCode) {
    case EXCEPTION_ACCESS_VIOLATION:
      return {"an access violation on address {0:#x}", code, record.ExceptionInformation[1]};
    case EXCEPTION_STACK_OVERFLOW:
      return {"a stack overflow", code};
    case EXCEPTION_INT_DIVIDE_BY_ZERO:
      return {"a division by zero", code};
    case EXCEPTION_ILLEGAL_INSTRUCTION:
      return {"an illegal instruction", code};
    case microsoft_cpp_exception:
      return {"a C++ exception", code};
    default:
      return {"the structured exception {0:#x}", code, record.ExceptionCode};
  }
}

_Unwind_Reason_Code catch_all(int /*version*/, _Unwind_Action actions,
                              _Unwind_Exception_Class /*class*/, _Unwind_Exception* exception,
                              _Unwind_Context* frame) {
  cudnnshim_thread.exception = exception;
  // LLVM's unwinder asks only this, and then returns to the thunk with the exception as the status.
  if ((actions & _UA_SEARCH_PHASE) != 0) return _URC_HANDLER_FOUND;
  _Unwind_SetGR(frame, 0, any_failure);
  return _URC_INSTALL_CONTEXT;
}

}  // namespace

EXCEPTION_DISPOSITION cudnnshim_on_exception(EXCEPTION_RECORD* record, void* frame,
                                             CONTEXT* context, DISPATCHER_CONTEXT* dispatcher) {
  constexpr DWORD lowest_error = 0xC0000000;
  constexpr DWORD gcc_exception = 0x20474343;
  const WatchedFrame watched{reinterpret_cast<DWORD64>(frame), dispatcher->ImageBase,
                             dispatcher->FunctionEntry->BeginAddress, dispatcher->HandlerData};
  // The general way has a `catch` of its own.
  const bool is_thrown = record->ExceptionCode == gcc_exception && watched.is_thunk();
  const bool is_fault = record->ExceptionCode >= lowest_error && settings().guard != GuardMode::off;
  if ((!is_thrown && !is_fault) || dispatcher->ControlPc != watched.return_address() ||
      surrounding_of(*context).is_callback) {
    return ExceptionContinueSearch;
  }
  if (is_thrown) return _GCC_specific_handler(record, frame, context, dispatcher, &catch_all);
  if (is_repaired_by_host(record, context, watched.stack)) return ExceptionContinueExecution;
  watched.leave(fault_of(*record, *context), record);
  return ExceptionContinueSearch;
}

void leave_call(const Fault& fault) {
  CONTEXT here;
  RtlCaptureContext(&here);
  const std::optional<WatchedFrame> call = surrounding_of(here).call;
  if (call && settings().guard != GuardMode::off) call->leave(fault, nullptr);
}

const void* caller_of(const void* return_address) {
  std::array<void*, 32> stack{};
  RtlCaptureStackBackTrace(0, stack.size() - 1, stack.data(), nullptr);
  const auto found = std::ranges::find(stack, return_address);
  return found != stack.end() ? found[1] : nullptr;
}

bool take_signal(int /*signal*/, void* /*info*/, void* /*context*/) { return false; }

// After an overflow, the handler and its unwinding need more than the usual two pages.
void install_handlers() { cudnnshim_stack_reserve = 32 << 10; }

void prepare_thread() {
  ULONG reserve = cudnnshim_stack_reserve;
  SetThreadStackGuarantee(&reserve);
}

void with_enough_stack(void (*work)(const void*), const void* data) { work(data); }

Word call_watched(const Call& call, Word (*body)(const Call&)) {
  return cudnnshim_call_watched(call, body);
}

// Puts back the page that tells of the next stack overflow.
void recover_thread() { _resetstkoflw(); }

// A thunk has stored the first four arguments just below the others.
ThunkCall read_thunk_call(Slot& slot, const Word* saved) {
  ThunkCall call{slot, {}, from_bits<const void*>(saved[-1])};
  std::copy_n(saved, slot.signature().parameters.size(), call.arguments.begin());
  return call;
}

}  // namespace cudnnshim::guard
