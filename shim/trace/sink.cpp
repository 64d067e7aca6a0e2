#include "shim/trace/sink.h"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "loader/os/process.h"
#include "shim/base/lazy.h"
#include "shim/base/log.h"
#include "shim/base/output.h"
#include "shim/base/shared_state.h"
#include "shim/trace/best_effort.h"

namespace cudnnshim::trace {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t capacity = 64 << 10;
// So that someone who watches the file sees a slow program's calls.
constexpr auto longest_delay = std::chrono::milliseconds(200);
constexpr std::string_view json_ending = "]\n";

class Sink {
 public:
  Sink() : output_(settings().trace_file), is_buffered_(!output_.file().is_terminal()) {
    buffer_.reserve(capacity + json_ending.size());
  }

  [[nodiscard]] const std::string& problem() const { return output_.problem(); }

  void write(std::string_view events) {
    const std::lock_guard lock(mutex_);
    if (has_failed_) return;
    if (buffer_.size() + events.size() > capacity) empty();
    buffer_ += events;
    if (!is_buffered_ || Clock::now() > deadline_) empty();
  }

  // A signal handler calls this, and so does the exit, when the lock's holder may never go on.
  void flush(bool is_last) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    for (int i = 0; !lock && i < 500; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.try_lock();
    }
    if (!lock) return;
    if (is_last) is_buffered_ = false;
    empty();
  }

  // What is buffered is the parent's to write. A child often ends by _exit, which flushes nothing.
  void start_in_child() {
    new (&mutex_) std::mutex;
    buffer_.clear();
    is_buffered_ = false;
  }

 private:
  void empty() {
    if (buffer_.empty() || has_failed_) return;
    if (output_.follow_fork()) has_started_ = false;
    has_failed_ = !(settings().trace == TraceFormat::json ? append_json() : append());
    buffer_.clear();
    deadline_ = Clock::now() + longest_delay;
    if (has_failed_) {
      log(LogLevel::warn, "the trace stops here, because " + output_.name() +
                              " cannot be written to: the disk is full, or its reader has gone");
    }
  }

  bool append() { return output_.file().append(buffer_); }

  // A regular file is a whole JSON array after every write, whichever process made the last one.
  // A stream gets no closing bracket, which the trace format allows.
  bool append_json() {
    const os::File& file = output_.file();
    if (!file.is_regular()) {
      if (!std::exchange(has_started_, true)) buffer_[0] = '[';
      return append();
    }
    const std::lock_guard lock(file);
    if (!file.remove_ending(json_ending)) buffer_[0] = '[';
    buffer_ += json_ending;
    return append();
  }

  std::mutex mutex_;
  Output output_;
  std::string buffer_;
  Clock::time_point deadline_;
  bool is_buffered_;
  bool has_started_ = false;
  bool has_failed_ = false;
};

constinit Lazy<Sink> own;

constexpr TraceSink own_functions{
    [](const char* text, size_t size) { best_effort([&] {
                                          own.peek()->write({text, size});
                                        }); },
    [](bool is_last) { best_effort([&] { own.peek()->flush(is_last); }); }};

const TraceSink& shared_sink() {
  std::atomic<const TraceSink*>& shared = shared_state().trace;
  const TraceSink* first = shared.load(std::memory_order_acquire);
  if (first != nullptr) return *first;
  const Sink& sink = own.get([] { return std::make_unique<Sink>(); });
  if (!shared.compare_exchange_strong(first, &own_functions)) return *first;
  os::in_forked_child([] { own.peek()->start_in_child(); });
  if (!sink.problem().empty()) log(LogLevel::warn, "CUDNNSHIM_TRACE_FILE: " + sink.problem());
  return own_functions;
}

}  // namespace

void write_out(std::string_view events) { shared_sink().write(events.data(), events.size()); }

void finish_out() { shared_sink().flush(true); }

}  // namespace cudnnshim::trace
