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
#include "shim/trace/lane.h"
#include "shim/trace/this_thread.h"

namespace cudnnshim::trace {
namespace {

constinit os::ForkSafeMutex sink_mutex;

class Sink {
 public:
  Sink()
      : is_json_(settings().trace == TraceFormat::json),
        output_(settings().trace_file,
                is_json_ ? os::File::Writes::anywhere : os::File::Writes::at_the_end),
        is_regular_(output_.file().is_regular()) {
    if (!settings().trace_buffer || !settings().traces_each_call() || output_.file().is_terminal())
      return;
    lanes_ = std::make_unique_for_overwrite<Lanes>();
    is_buffered_ = true;
    json_.reserve(Lane::capacity + json_ending.size());  // A signal handler must not allocate.
  }

  [[nodiscard]] const std::string& problem() const { return output_.problem(); }

  void write(std::string_view events) {
    if (events.empty() || has_stopped_ || hold_back(events)) return;
    write_now(events);
    warn_if_stopped();
  }

  // A signal handler calls this, and so does the exit, when the lock's holder may never go on.
  void flush(bool is_last) {
    if (lanes_ == nullptr) return;
    if (is_last) is_buffered_ = false;
    const os::Uninterrupted uninterrupted(!is_regular_);
    std::unique_lock lock(sink_mutex, std::try_to_lock);
    for (int i = 0; !lock && i < 500; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.try_lock();
    }
    if (!lock) return;
    for (Lane& lane : *lanes_) drain(lane);
    lock.unlock();
    warn_if_stopped();
  }

  // What is buffered is the parent's to write. A child often ends by _exit, which flushes nothing.
  void start_in_child() {
    lanes_.reset();
    is_buffered_ = false;
    is_new_child_ = true;
  }

 private:
  using Lanes = std::array<Lane, lane_count>;

  bool hold_back(std::string_view events) {
    return is_buffered_ && (*lanes_)[own_lane()].try_add(events);
  }

  void write_now(std::string_view events) {
    const os::Uninterrupted uninterrupted(!is_regular_);
    // Linux keeps apart the appends to a regular file. Wine does not.
    const bool is_plain_append = is_regular_ && !is_json_ && lanes_ == nullptr && !is_new_child_;
    if (is_plain_append && !os::is_windows) return put(events);
    const std::lock_guard lock(sink_mutex);
    if (is_new_child_ && output_.follow_fork()) {
      has_opened_array_ = false;
      is_regular_ = output_.file().is_regular();
    }
    is_new_child_ = false;
    if (lanes_ != nullptr) drain((*lanes_)[own_lane()]);
    if (!hold_back(events)) put(events);
  }

  void drain(Lane& lane) {
    lane.drain([&](std::string_view events) { put(events); });
  }

  void put(std::string_view events) {
    if (has_stopped_) return;
    const os::File::Use file(output_.file());
    if (!(is_json_ ? put_json(file, events) : put_lines(file, events))) has_stopped_ = true;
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
    log(LogLevel::warn,
        "the trace stops here, because " + output_.name() +
            " cannot be written to: the disk is full, or it or its reader has gone");
  }

  const bool is_json_;
  Output output_;
  std::unique_ptr<Lanes> lanes_;
  std::string json_;
  bool has_opened_array_ = false;
  std::atomic<bool> is_regular_;
  std::atomic<bool> is_buffered_{false};
  std::atomic<bool> is_new_child_{false};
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
constexpr TraceSink own_functions{[](const char* text, size_t size) {
                                    try {
                                      own_sink().write({text, size});
                                    } catch (const std::exception&) {
                                      return;  // It must not reach another copy's C++ runtime.
                                    }
                                  },
                                  [](bool is_last) {
                                    if (Sink* sink = own.peek())
                                      best_effort([&] { sink->flush(is_last); });
                                  }};

const TraceSink& shared_sink() {
  std::atomic<const TraceSink*>& shared = shared_state().trace;
  const TraceSink* first = shared.load(std::memory_order_acquire);
  const bool is_ours = first == nullptr && shared.compare_exchange_strong(first, &own_functions);
  return is_ours ? own_functions : *first;
}

}  // namespace

void write_out(std::string_view events) { shared_sink().write(events.data(), events.size()); }

void flush_out(bool is_last) { shared_sink().flush(is_last); }

}  // namespace cudnnshim::trace
