#include "shim/trace/trace.h"

#include <optional>

#include "loader/os/process.h"
#include "shim/base/settings.h"
#include "shim/session/session.h"
#include "shim/trace/best_effort.h"
#include "shim/trace/event.h"
#include "shim/trace/filter.h"
#include "shim/trace/sink.h"
#include "shim/trace/summary.h"

namespace cudnnshim::trace {

constinit CUDNNSHIM_THREAD_LOCAL Event* current_event = nullptr;

namespace {

constinit std::atomic<bool> has_started{false};
// A forked child may write to a file of its own, which needs its first lines too.
constinit std::atomic<bool> needs_heading{true};

void write_heading_once() {
  if (!needs_heading.load(std::memory_order_relaxed) || !needs_heading.exchange(false)) return;
  LineBuffer text;
  write_heading(text);
  write_out(view(text));
}

void start_in_child() {
  forget_ids();
  needs_heading = true;
  if (settings().trace == TraceFormat::summary) forget_counts();
}

// This runs after the program's own exit handlers, which may still call cuDNN.
[[gnu::destructor]] void finish() {
  if (!has_started) return;
  best_effort([] {
    finish_out();
    if (settings().trace != TraceFormat::summary) return;
    const std::string table = summary_table();
    LineBuffer text;
    write_heading(text);
    if (!table.empty()) write_out(view(text << table));
  });
}

// Also when a thread is cancelled, or a crash jumps over nested records.
class Current {
 public:
  explicit Current(Event* event) : outer_(std::exchange(current_event, event)) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() { current_event = outer_; }

 private:
  Event* outer_;
};

template <class Make, class Keep>
Word traced(const Signature& function, const Word* arguments, bool is_nested, Make make,
            Keep keep) {
  std::optional<Event> event;
  best_effort([&] { event.emplace(function, arguments, is_nested); });
  const Current current(event && !is_nested ? &*event : nullptr);
  const uint64_t start = now();
  const Word result = make();
  const uint64_t duration = now() - start;
  best_effort([&] {
    if (!event) return;
    event->finish(result, start, duration);
    keep(*event);
  });
  return result;
}

}  // namespace

bool wants(const Signature& function) {
  if (settings().trace == TraceFormat::off) return false;
  backend();
  if (!has_started.exchange(true)) {
    warn_of_globs_without_match();
    os::in_forked_child(&start_in_child);
    write_out({});  // Opens the file, before the program changes its working folder.
  }
  if (settings().trace != TraceFormat::summary) write_heading_once();
  return passes_filter(function.name);
}

bool wants_failures(const Signature& /*function*/) { return false; }

void after_failure(const Call& /*call*/, Status /*level_status*/) {}

Word client_call(const Call& call, Word (*serve)(const Call&)) {
  if (settings().trace == TraceFormat::summary) return count_call(call, serve);
  return traced(
      call.slot.signature(), call.arguments, false, [&] { return serve(call); },
      [](const Event& event) {
        write_heading_once();
        write_out(event.text());
      });
}

Word backend_call(int function, Invoke invoke, os::Code code, const Word* arguments) {
  Event& outer = *current_event;
  return traced(
      all_signatures()[function], arguments, true, [&] { return invoke(code, arguments); },
      [&](const Event& event) { outer.add_nested(event); });
}

}  // namespace cudnnshim::trace
