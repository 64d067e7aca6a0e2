#include "shim/trace/trace.h"

#include <optional>

#include "shim/backend.h"
#include "shim/settings.h"
#include "shim/system/system.h"
#include "shim/trace/attempt.h"
#include "shim/trace/filter.h"
#include "shim/trace/record.h"
#include "shim/trace/sink.h"
#include "shim/trace/summary.h"

namespace cudnnshim::trace {

constinit CUDNNSHIM_THREAD_LOCAL Record* current_record = nullptr;

namespace {

constinit std::atomic<bool> has_started{false};
// A forked child may write to a file of its own, which needs its first lines too.
constinit std::atomic<bool> needs_heading{true};

void write_heading_once() {
  if (!needs_heading.load(std::memory_order_relaxed) || !needs_heading.exchange(false)) return;
  Text text;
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
  attempt([] {
    finish_out();
    if (settings().trace != TraceFormat::summary) return;
    const std::string table = summary_table();
    Text text;
    write_heading(text);
    if (!table.empty()) write_out(view(text << table));
  });
}

// Also when a thread is cancelled, or a crash jumps over nested records.
class Current {
 public:
  explicit Current(Record* record) : outer_(std::exchange(current_record, record)) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() { current_record = outer_; }

 private:
  Record* outer_;
};

template <class Make, class Keep>
Word recorded(const Signature& function, const Word* arguments, bool is_nested, Make make,
              Keep keep) {
  std::optional<Record> record;
  attempt([&] { record.emplace(function, arguments, is_nested); });
  const Current current(record && !is_nested ? &*record : nullptr);
  const uint64_t start = now();
  const Word result = make();
  const uint64_t duration = now() - start;
  attempt([&] {
    if (!record) return;
    record->finish(result, start, duration);
    keep(*record);
  });
  return result;
}

}  // namespace

bool wants(const Signature& function) {
  if (settings().trace == TraceFormat::off) return false;
  backend();
  if (!has_started.exchange(true)) {
    warn_of_globs_without_match();
    system::in_forked_child(&start_in_child);
    write_out({});  // Opens the file, before the program changes its working folder.
  }
  if (settings().trace != TraceFormat::summary) write_heading_once();
  return passes_filter(function.name);
}

Word client_call(Call call, Word (*serve)(Call)) {
  if (settings().trace == TraceFormat::summary) return count_call(call, serve);
  return recorded(
      call.slot.signature(), call.arguments, false, [&] { return serve(call); },
      [](const Record& record) {
        write_heading_once();
        write_out(record.text());
      });
}

Word backend_call(int function, Invoke invoke, os::Code code, const Word* arguments) {
  Record& outer = *current_record;
  return recorded(
      all_signatures()[function], arguments, true, [&] { return invoke(code, arguments); },
      [&](const Record& record) { outer.add_nested(record); });
}

}  // namespace cudnnshim::trace
