#include "shim/guard/crash.h"

#include <chrono>
#include <thread>

#include "shim/backend.h"
#include "shim/log.h"
#include "shim/system/system.h"
#include "shim/trace/values.h"

namespace cudnnshim::guard {
namespace {

using namespace trace;

void describe(const Fault& fault, const Call* call, std::string_view outcome, Text& text) {
  const auto out = fmt::appender(text);
  if (call != nullptr) {
    fmt::format_to(out, "{}(", call->slot.signature().name);
    trace::Arguments(call->slot.signature(), call->arguments).write_unfollowed(text);
    text << ')';
  } else {
    text << "a call of cuDNN";
  }
  text << " crashed with ";
  const std::string_view detail = fault.text != nullptr ? fault.text : "";
  fmt::format_to(out, fmt::runtime(fault.kind), fault.number, detail.substr(0, 200));
  const system::Location place = system::locate(fault.code);
  fmt::format_to(out, " at {}+{:#x}. The backend is {}. {} ", place.file.data(), place.offset,
                 backend_description(), outcome);
  text
      << "Check the call's arguments (CUDNNSHIM_TRACE=1 shows what led to it), and that this cuDNN "
         "is complete and fits the GPU (CUDNNSHIM_LOG=debug). To debug the crash itself, set "
         "CUDNNSHIM_GUARD=off.";
}

// Bounded, because the thread that reports may itself have died.
void wait_for_report(const SharedRecord& record) {
  for (int i = 0; i < 2000 && record.crash == SharedRecord::being_reported; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void report(const Fault& fault, const Call* call, std::string_view outcome) noexcept {
  SharedRecord& record = *known_shared_record();
  int state = SharedRecord::none;
  if (!record.crash.compare_exchange_strong(state, SharedRecord::being_reported)) {
    return wait_for_report(record);
  }
  for (const SharedRecord::Copy* copy = record.copies; copy != nullptr; copy = copy->next) {
    copy->cut_off_backend();
  }
  if (const TraceSink* trace = record.trace) trace->flush(true);
  try {
    Text text;
    describe(fault, call, outcome, text);
    view(text).copy(record.crash_report.data(), record.crash_report.size() - 1);
    log_crash(record.crash_report.data());
  } catch (const std::exception&) {
    log_crash("cuDNN crashed, and there is no memory to say more");
  }
  record.crash = SharedRecord::reported;
}

}  // namespace

void report_crash(const Fault& fault, const Call* call) noexcept {
  report(fault, call,
         settings().guard == GuardMode::fatal
             ? "The process ends, because CUDNNSHIM_GUARD is fatal."
             : "This call and all later ones return INTERNAL_ERROR.");
}

void report_uncontained(const Fault& fault) noexcept {
  report(fault, nullptr, "The crash cannot be contained, because the stack cannot be unwound.");
}

bool has_crashed() noexcept {
  const SharedRecord* record = known_shared_record();
  return record != nullptr && record->crash != SharedRecord::none;
}

const char* crash_report() {
  const SharedRecord& record = shared_record();
  wait_for_report(record);
  return record.crash == SharedRecord::reported ? record.crash_report.data() : nullptr;
}

}  // namespace cudnnshim::guard
