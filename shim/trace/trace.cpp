#include "shim/trace/trace.h"

#include "loader/os/process.h"
#include "shim/base/settings.h"
#include "shim/session/session.h"
#include "shim/trace/best_effort.h"
#include "shim/trace/event.h"
#include "shim/trace/failures.h"
#include "shim/trace/filter.h"
#include "shim/trace/plans.h"
#include "shim/trace/questions.h"
#include "shim/trace/sink.h"
#include "shim/trace/summary.h"
#include "shim/trace/this_thread.h"

namespace cudnnshim::trace {

constinit CUDNNSHIM_THREAD_LOCAL Event* current_event = nullptr;

namespace {

constinit std::atomic<bool> has_started{false};
// A forked child may write to a file of its own, which needs its first line too.
constinit std::atomic<bool> needs_heading{true};

void write_heading_once() {
  if (!needs_heading.load(std::memory_order_relaxed) || !needs_heading.exchange(false)) return;
  LineBuffer text;
  write_heading(text);
  write_out(view(text));
}

void start_in_child() {
  renew_ids();
  needs_heading = true;
  forget_counts();
  forget_failures();
}

void start() {
  if (has_started.exchange(true)) return;
  warn_of_globs_without_match();
  os::in_forked_child(&start_in_child);
  write_out({});  // Opens the file, before the program changes its working folder.
}

// This runs after the program's own exit handlers, which may still call cuDNN.
[[gnu::destructor]] void finish() {
  if (!has_started) return;
  best_effort([] {
    tidy_out();
    write_out(repeat_counts());
    const std::string table = summary_table();
    if (table.empty()) return;
    LineBuffer text;
    write_heading(text);
    write_out(view(text << table));
  });
}

bool is_watched_for_plans(const Slot& slot) {
  return slot.has(Role::builds_graph) && settings().trace == TraceFormat::summary &&
         passes_filter(fn::cudnnBackendExecute::info.id);
}

// Also when a thread is cancelled, or a crash jumps over nested records.
class Current {
 public:
  Current(Event* during, Event* after) : after_(after) { current_event = during; }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() { current_event = after_; }

 private:
  Event* after_;
};

Word record_call(const Call& call, Serve serve) {
  Event event(call.slot.signature(), call.arguments, false);
  best_effort([&] { event.read_inputs(); });
  Timed timed;
  {
    const Current current(&event, nullptr);
    timed = timed_call(call, serve);
  }
  best_effort([&] {
    if (!event.finish(timed)) return;
    write_heading_once();
    write_out(event.text(), timed.end);
  });
  return timed.result;
}

Word show_call(const Call& call, Serve serve) {
  if (passes_filter(call.slot.function)) {
    if (settings().traces_each_call()) return record_call(call, serve);
    if (settings().trace == TraceFormat::summary) return count_call(call, serve);
  }
  return timed_call(call, serve).result;
}

}  // namespace

bool wants(const Signature& function) {
  const Slot& slot = *all_slots()[&function - all_signatures().data()];
  if (settings().trace == TraceFormat::off) return waits_for_gpu(slot);
  const os::OwnWork own_work;
  backend();
  start();
  if (settings().traces_each_call()) write_heading_once();
  const bool is_shown = passes_filter(slot.function) && settings().trace != TraceFormat::errors;
  return is_shown || waits_for_gpu(slot) || is_watched_for_plans(slot);
}

// Whatever is traced, a question of ours could overwrite the reason. Only level 9 can ask for it.
bool wants_failures(const Signature& /*function*/) {
  return settings().trace == TraceFormat::errors ||
         (level() >= 9 && (settings().trace != TraceFormat::off || settings().sync));
}

void after_failure(const Call& call, Status level_status) {
  if (!wants_failures(call.slot.signature())) return;
  best_effort([&] {
    const std::string reason = take_reason();
    if (settings().trace != TraceFormat::errors || !passes_filter(call.slot.function)) return;
    const std::string line = note_failure(call, level_status, reason);
    if (line.empty()) return;
    write_heading_once();
    write_out(line);
  });
}

Word client_call(const Call& call, Serve serve) {
  if (!is_watched_for_plans(call.slot)) return show_call(call, serve);
  best_effort([&] { before_graph_call(call); });
  const Word result = show_call(call, serve);
  if (result == 0) best_effort([&] { after_graph_call(call); });
  return result;
}

Word backend_call(int function, Invoke invoke, os::Code code, const Word* arguments) {
  Event& outer = *current_event;
  const Current current(nullptr, &outer);
  const Signature& signature = all_signatures()[function];
  Event event(signature, arguments, true);
  best_effort([&] { event.read_inputs(); });
  const Timed timed = on_host_clock([&] { return invoke(code, arguments); });
  best_effort([&] {
    if (has_failed(signature, timed.result) && wants_failures(signature)) take_reason();
    if (event.finish(timed)) outer.add_nested(event);
  });
  return timed.result;
}

}  // namespace cudnnshim::trace
