// The guard on Windows is a handler on the call's own frame. It sees only what cuDNN and the driver
// do not handle themselves, and nothing that happens outside a call.
#include <malloc.h>
#include <windows.h>

#include <bit>

#include "shim/guard/platform.h"

namespace cudnnshim::guard {

extern "C" Word cudnnshim_call_watched(const Call& call, Word (*body)(const Call&));

// GCC has no __try.
asm(R"(
  .text
  .seh_proc cudnnshim_call_watched
cudnnshim_call_watched:
  sub $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  .seh_handler cudnnshim_on_exception, @except
  call *%rdx
  nop
  add $40, %rsp
  ret
  .seh_endproc
)");

namespace {

// An exception that was raised on purpose has an address in the system. Its caller says more.
const void* culprit(CONTEXT context) {
  const auto is_system = [](DWORD64 code) {
    void* module = nullptr;
    RtlPcToFileHeader(std::bit_cast<void*>(code), &module);
    return module == GetModuleHandleW(L"kernelbase.dll") ||
           module == GetModuleHandleW(L"ntdll.dll");
  };
  for (int depth = 0; depth < 8 && is_system(context.Rip); ++depth) {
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
      return {"an exception of C++", code};
    default:
      return {"the structured exception {0:#x}", code, record.ExceptionCode};
  }
}

}  // namespace

extern "C" EXCEPTION_DISPOSITION cudnnshim_on_exception(EXCEPTION_RECORD* record, void* /*frame*/,
                                                        CONTEXT* context, void* /*dispatcher*/) {
  constexpr DWORD lowest_error = 0xC0000000;
  if (record->ExceptionCode < lowest_error || !note_fault(fault_of(*record, *context))) {
    return ExceptionContinueSearch;
  }
  std::longjmp(cudnnshim_thread.frame->start, 1);  // On Windows this unwinds, as __except does.
}

void install_handlers() {}
void leave_fast_call() {}

// After an overflow, the handler and its unwinding need more than the usual two pages.
void prepare_thread() {
  ULONG reserve = 32 << 10;
  SetThreadStackGuarantee(&reserve);
}

Word call_watched(const Call& call, Word (*body)(const Call&)) {
  return cudnnshim_call_watched(call, body);
}

// Puts back the page that tells of the next stack overflow.
void recover_thread() { _resetstkoflw(); }

}  // namespace cudnnshim::guard
