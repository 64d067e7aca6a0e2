#include "shim/guard/crash.h"

#include <chrono>
#include <thread>

#include "loader/os/memory.h"
#include "shim/base/call_text.h"
#include "shim/base/log.h"

namespace cudnnshim::guard {
namespace {

constinit std::atomic<const char*> suspect{"not loaded yet"};

void describe(const Fault& fault, const Call* call, std::string_view outcome, LineBuffer& text) {
  const auto out = fmt::appender(text);
  if (call != nullptr) {
    write_call(text, *call);
  } else {
    text << "a call of cuDNN";
  }
  text << " crashed with ";
  const std::string_view detail = fault.text != nullptr ? fault.text : "";
  fmt::format_to(out, fmt::runtime(fault.kind), fault.number, detail.substr(0, 200));
  const os::Location place = os::locate(fault.code);
  fmt::format_to(out, " at {}+{:#x}. The backend is {}. {} ", place.file.data(), place.offset,
                 suspect.load(), outcome);
  text
      << "Check the call's arguments (CUDNNSHIM_TRACE=1 shows what led to it), and that this cuDNN "
         "is complete and fits the GPU (CUDNNSHIM_LOG=debug). To debug the crash itself, set "
         "CUDNNSHIM_GUARD=off.";
}

// Bounded, because the thread that reports may itself have died.
void wait_for_message(const SharedState& state) {
  for (int i = 0; i < 2000 && state.crash == SharedState::being_announced; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void announce(const Fault& fault, const Call* call, std::string_view outcome) noexcept {
  SharedState& state = *known_shared_state();
  int before = SharedState::none;
  if (!state.crash.compare_exchange_strong(before, SharedState::being_announced)) {
    return wait_for_message(state);
  }
  for (const SharedState::Copy* copy = state.copies; copy != nullptr; copy = copy->next) {
    copy->cut_off_backend();
  }
  if (const TraceSink* trace = state.trace) trace->flush(true);
  try {
    LineBuffer text;
    describe(fault, call, outcome, text);
    view(text).copy(state.crash_message.data(), state.crash_message.size() - 1);
    log_crash(state.crash_message.data());
  } catch (const std::exception&) {
    log_crash("cuDNN crashed, and there is no memory to say more");
  }
  state.crash = SharedState::announced;
}

}  // namespace

void name_suspect(const char* description) { suspect = description; }

void announce_crash(const Fault& fault, const Call* call) noexcept {
  announce(fault, call,
           settings().guard == GuardMode::fatal
               ? "The process ends, because CUDNNSHIM_GUARD is fatal."
               : "This call and all later ones return INTERNAL_ERROR.");
}

void announce_uncontained(const Fault& fault) noexcept {
  announce(fault, nullptr, "The crash cannot be contained, because the stack cannot be unwound.");
}

bool has_crashed() noexcept {
  const SharedState* state = known_shared_state();
  return state != nullptr && state->crash != SharedState::none;
}

const char* crash_message() {
  const SharedState& state = shared_state();
  wait_for_message(state);
  return state.crash == SharedState::announced ? state.crash_message.data() : nullptr;
}

}  // namespace cudnnshim::guard
