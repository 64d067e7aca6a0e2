#include "shim/guard/crash.h"

#include <chrono>
#include <thread>

#include "loader/os/memory.h"
#include "loader/os/thread.h"
#include "shim/base/call_text.h"
#include "shim/base/log.h"
#include "shim/guard/platform.h"

namespace cudnnshim::guard {
namespace {

constinit std::atomic<const char*> suspect{"not loaded yet"};

void describe(const Fault& fault, const Call* call, std::string_view outcome, LineBuffer& text) {
  const auto out = fmt::appender(text);
  if (call != nullptr) {
    write_call(text, *call);
  } else {
    text << "a cuDNN call";
  }
  text << " crashed with ";
  const std::string_view detail = fault.text != nullptr ? fault.text : "";
  fmt::format_to(out, fmt::runtime(fault.kind), fault.number, detail.substr(0, 200));
  const os::Location place = os::locate(fault.code);
  fmt::format_to(out, " at {}+{:#x}. The library is {}. {} ", place.file.data(), place.offset,
                 suspect.load(), outcome);
  text
      << "Check the call's arguments (CUDNNSHIM_TRACE=1 shows what led to it), and that this cuDNN "
         "is complete and fits the GPU (CUDNNSHIM_LOG=debug). To debug the crash itself, set "
         "CUDNNSHIM_GUARD=off.";
}

// Bounded, because the thread that reports may itself have died.
void wait_for_message(const SharedState& state) {
  const os::OwnWork own_work;
  for (int i = 0; i < 2000 && state.crash == SharedState::being_announced; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

struct Crash {
  const Fault& fault;
  const Call* call;
};

const char* outcome_of(const Crash& crash) {
  if (settings().guard == GuardMode::fatal) {
    return "Exiting, because CUDNNSHIM_GUARD is fatal.";
  }
  return crash.call != nullptr
             ? "This call and all later ones return INTERNAL_ERROR."
             : "The crash cannot be contained, because the stack cannot be unwound.";
}

bool is_first_crash() {
  SharedState& state = *known_shared_state();
  int before = SharedState::none;
  if (state.crash.compare_exchange_strong(before, SharedState::being_announced)) return true;
  wait_for_message(state);
  return false;
}

void announce(const void* first_crash) noexcept {
  const Crash& crash = *static_cast<const Crash*>(first_crash);
  SharedState& state = *known_shared_state();
  for (const SharedState::Copy* copy = state.copies; copy != nullptr; copy = copy->next) {
    copy->cut_off_backend();
  }
  if (const TraceSink* trace = state.trace) trace->tidy();
  try {
    LineBuffer text;
    describe(crash.fault, crash.call, outcome_of(crash), text);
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
  const os::OwnWork own_work;
  const Crash crash{fault, call};
  if (is_first_crash()) announce(&crash);
}

void announce_fatal(const Fault& fault, const Call* call) noexcept {
  const os::OwnWork own_work;
  const Crash crash{fault, call};
  if (is_first_crash()) with_enough_stack(&announce, &crash);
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
