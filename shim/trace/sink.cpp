#include "shim/trace/sink.h"

#include <chrono>
#include <thread>
#include <utility>

#include "loader/os/fork_safe_mutex.h"
#include "loader/os/process.h"
#include "shim/base/lazy.h"
#include "shim/base/log.h"
#include "shim/base/output.h"
#include "shim/base/shared_state.h"
#include "shim/trace/best_effort.h"
#include "shim/trace/json_file.h"
#include "shim/trace/this_thread.h"
#include "shim/trace/window.h"

namespace cudnnshim::trace {
namespace {

constinit os::ForkSafeMutex sink_mutex;

class Sink {
 public:
  Sink()
      : is_json_(settings().trace == TraceFormat::json),
        output_(settings().trace_file,
                is_json_ ? os::File::Writes::anywhere : os::File::Writes::at_the_end),
        is_regular_(output_.file().is_regular()),
        window_(is_json_) {}

  [[nodiscard]] const std::string& problem() const { return output_.problem(); }

  // About once in a millisecond each thread takes the long way, which looks at its signal mask and
  // the file's size. So a file that was emptied between two calls is seldom found by a fault.
  void write(std::string_view events, uint64_t time) {
    if (events.empty() || has_stopped_) return;
    const auto tick = static_cast<uint32_t>(time >> 19) | 1;
    uint32_t& trusted = this_thread().tick_of_window;
    if (trusted == tick && window_.try_add(events)) return;
    trusted = put(events) ? tick : 0;
    warn_if_stopped();
  }

  // A signal handler calls this, and so does the exit, when the lock's holder may never go on.
  void tidy() {
    if (!may_map_.exchange(false) || !is_regular_) return;
    const os::Uninterrupted uninterrupted(false);
    std::unique_lock lock(sink_mutex, std::try_to_lock);
    for (int i = 0; !lock && i < 500; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.try_lock();
    }
    if (!lock) return;
    const std::unique_lock held(window_, std::try_to_lock);
    if (!held || !window_.is_open()) return;
    const os::File::Use file(output_.file());
    const std::lock_guard file_lock(file);
    window_.close(file);
  }

  bool repair(const void* address) { return window_.repair(address); }

  void start_in_child() {
    window_.start_in_child();
    is_new_child_ = true;
  }

 private:
  // Returns whether they went into the window.
  bool put(std::string_view events) {
    const os::Uninterrupted uninterrupted(!is_regular_);
    const std::lock_guard lock(sink_mutex);
    if (std::exchange(is_new_child_, false) && output_.follow_fork()) {
      has_opened_array_ = false;
      is_regular_ = output_.file().is_regular();
    }
    if (has_stopped_) return false;
    const os::File::Use file(output_.file());
    const bool is_mappable = output_.file().is_mappable();
    const std::unique_lock held(window_, std::try_to_lock);
    const bool may_map = held && may_map_ && is_mappable && !uninterrupted.has_faults_blocked();
    if (may_map && window_.add(file, events)) return true;

    std::unique_lock file_lock(file, std::defer_lock);
    // Text needs it only where another process may be taking its spare room off the file.
    if (is_json_ ? is_regular_.load() : is_mappable) file_lock.lock();
    if (may_map && window_.make_room(file, events.size()) && window_.add(file, events)) return true;
    if (held) window_.close(file);
    if (!(is_json_ ? put_json(file, events) : put_lines(file, events))) has_stopped_ = true;
    if (may_map) window_.note_written(file, events.size());
    return false;
  }

  // A stream gets no closing bracket, which the trace format allows.
  bool put_json(const os::File::Use& file, std::string_view events) {
    json_ = events;
    if (is_regular_) return add_to_json_file(file, json_);
    if (!std::exchange(has_opened_array_, true)) json_[0] = '[';
    return put_lines(file, json_);
  }

  // The next run would go on in the middle of a line that was left cut.
  [[nodiscard]] bool put_lines(const os::File::Use& file, std::string_view lines) const {
    const size_t written = file.append(lines);
    if (written == lines.size()) return true;
    const size_t cut = written - (lines.substr(0, written).rfind('\n') + 1);
    if (is_regular_ && cut != 0) file.cut_to(file.size() - cut);
    return false;
  }

  void warn_if_stopped() {
    if (!has_stopped_ || has_warned_.exchange(true)) return;
    log(LogLevel::warn, "the trace stops here, because " + output_.name() +
                            " cannot be written to: the disk is full, the file was removed, or the "
                            "pipe was closed");
  }

  const bool is_json_;
  Output output_;
  std::string json_;
  bool has_opened_array_ = false;
  bool is_new_child_ = false;
  std::atomic<bool> is_regular_;
  Window window_;
  // Only the guard's handler can repair a fault in a mapping.
  std::atomic<bool> may_map_{settings().may_map_trace && settings().traces_each_call() &&
                             settings().guard != GuardMode::off};
  std::atomic<bool> has_stopped_{false};
  std::atomic<bool> has_warned_{false};
};

constinit Lazy<Sink> own;

// Only the copy whose functions are shared gets here, and only one thread opens the file. A loser
// of either race would close a descriptor of it, and that ends the process's lock on it.
Sink& own_sink() {
  if (Sink* sink = own.peek()) return *sink;
  std::unique_lock lock(sink_mutex);
  if (Sink* sink = own.peek()) return *sink;
  Sink& sink = own.get();
  lock.unlock();
  os::in_forked_child([] { own.peek()->start_in_child(); });
  if (!sink.problem().empty()) log(LogLevel::warn, "CUDNNSHIM_TRACE_FILE: " + sink.problem());
  return sink;
}

// The copy that writes has set the host's state aside already. A crash handler has not.
constexpr TraceSink own_functions{[](const char* text, size_t size, uint64_t time) {
                                    try {
                                      own_sink().write({text, size}, time);
                                    } catch (const std::exception&) {
                                      return;  // It must not reach another copy's C++ runtime.
                                    }
                                  },
                                  [] {
                                    if (Sink* sink = own.peek()) best_effort([&] { sink->tidy(); });
                                  },
                                  [](const void* address) {
                                    Sink* sink = own.peek();
                                    return sink != nullptr && sink->repair(address);
                                  }};

const TraceSink& shared_sink() {
  std::atomic<const TraceSink*>& shared = shared_state().trace;
  const TraceSink* first = shared.load(std::memory_order_acquire);
  const bool is_ours = first == nullptr && shared.compare_exchange_strong(first, &own_functions);
  return is_ours ? own_functions : *first;
}

}  // namespace

void write_out(std::string_view events, uint64_t time) {
  shared_sink().write(events.data(), events.size(), time);
}

void tidy_out() { shared_sink().tidy(); }

}  // namespace cudnnshim::trace
