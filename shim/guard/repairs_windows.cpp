#include "shim/guard/repairs_windows.h"

#include <bit>

#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

bool is_in_allocated_memory(const EXCEPTION_RECORD& record) {
  const DWORD kind = record.ExceptionCode;
  MEMORY_BASIC_INFORMATION region{};
  return (kind == EXCEPTION_ACCESS_VIOLATION || kind == EXCEPTION_IN_PAGE_ERROR) &&
         VirtualQuery(std::bit_cast<void*>(record.ExceptionInformation[1]), &region,
                      sizeof region) != 0 &&
         region.State != MEM_FREE;
}

// As the system would, but short of its own handler at the thread's start, which ends the process.
bool is_repaired_on_stack(EXCEPTION_RECORD* record, CONTEXT* context, DWORD64 calls_frame) {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  CONTEXT outer = *context;
  while (outer.Rsp >= low && outer.Rsp + sizeof(DWORD64) <= high) {
    low = outer.Rsp + 1;
    DISPATCHER_CONTEXT frame{};
    frame.ControlPc = outer.Rip;
    frame.ContextRecord = &outer;
    frame.FunctionEntry = RtlLookupFunctionEntry(outer.Rip, &frame.ImageBase, nullptr);
    if (frame.FunctionEntry == nullptr) {
      outer.Rip = *std::bit_cast<const DWORD64*>(outer.Rsp);
      outer.Rsp += sizeof(DWORD64);
      continue;
    }
    // Above a callback lies another call, whose handler would take the fault for its own.
    if (is_gate_to_host(frame.ImageBase + frame.FunctionEntry->BeginAddress)) break;
    frame.LanguageHandler =
        RtlVirtualUnwind(UNW_FLAG_EHANDLER, frame.ImageBase, frame.ControlPc, frame.FunctionEntry,
                         &outer, &frame.HandlerData, &frame.EstablisherFrame, nullptr);
    const bool is_hosts = frame.LanguageHandler != nullptr &&
                          frame.EstablisherFrame > calls_frame && !is_systems_code(frame.ControlPc);
    if (is_hosts && frame.LanguageHandler(record, std::bit_cast<void*>(frame.EstablisherFrame),
                                          context, &frame) == ExceptionContinueExecution) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_systems_code(DWORD64 code) {
  void* module = nullptr;
  RtlPcToFileHeader(std::bit_cast<void*>(code), &module);
  return module == GetModuleHandleW(L"kernelbase.dll") || module == GetModuleHandleW(L"ntdll.dll");
}

bool is_repaired_by_host(EXCEPTION_RECORD* record, CONTEXT* context, DWORD64 calls_frame) {
  if (!is_in_allocated_memory(*record)) return false;
  if (is_repaired_on_stack(record, context, calls_frame)) return true;
  // It can be read only by replacing it. Two threads that did so at once would lose it.
  static constinit SRWLOCK swapping = SRWLOCK_INIT;
  AcquireSRWLockExclusive(&swapping);
  const LPTOP_LEVEL_EXCEPTION_FILTER filter = SetUnhandledExceptionFilter(nullptr);
  SetUnhandledExceptionFilter(filter);
  ReleaseSRWLockExclusive(&swapping);
  EXCEPTION_POINTERS fault{record, context};
  return filter != nullptr && filter(&fault) == EXCEPTION_CONTINUE_EXECUTION;
}

}  // namespace cudnnshim::guard
