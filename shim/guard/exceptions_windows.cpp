// The guard on Windows is a handler on the call's own frame. It sees only what cuDNN and the driver
// do not handle themselves, and nothing that happens outside a call.
#include <malloc.h>
#include <windows.h>

#include "shim/guard/platform.h"

namespace cudnnshim::guard {

extern "C" Word cudnnshim_call_watched(const Call* call, Word (*body)(Call));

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

Fault fault_of(const EXCEPTION_RECORD& record) {
  constexpr DWORD microsoft_cpp_exception = 0xE06D7363;
  const void* code = record.ExceptionAddress;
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
                                                        CONTEXT* /*context*/,
                                                        void* /*dispatcher*/) {
  constexpr DWORD lowest_error = 0xC0000000;
  if (record->ExceptionCode < lowest_error || !note_fault(fault_of(*record))) {
    return ExceptionContinueSearch;
  }
  std::longjmp(cudnnshim_thread.frame->start, 1);  // On Windows this unwinds, as __except does.
}

void install_handlers() {}
void prepare_thread() {}
void leave_fast_call() {}

// A struct of two words is passed by its address.
Word call_watched(Call call, Word (*body)(Call)) { return cudnnshim_call_watched(&call, body); }

// Puts back the page that tells of the next stack overflow.
void recover_thread() { _resetstkoflw(); }

}  // namespace cudnnshim::guard
