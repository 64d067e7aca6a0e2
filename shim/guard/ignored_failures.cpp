#include "shim/guard/ignored_failures.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "loader/os/process.h"
#include "loader/os/thread.h"
#include "shim/base/level.h"
#include "shim/base/line_buffer.h"
#include "shim/base/log.h"
#include "shim/guard/crash.h"
#include "shim/guard/thread_state.h"

namespace cudnnshim::guard {
namespace {

// More than a few retries, and than the unchecked calls that set up one checked convolution.
constexpr int most_unheeded = 20;
constexpr int failing_exit_code = 70;  // EX_SOFTWARE

// The failures since the program has last shown that it knows of one.
struct Unheeded {
  void clear() {
    ignored = nullptr;
    has_lost_result = false;
    count = 0;
    for (auto& function : unseen_functions) function = nullptr;
  }

  // Retries, and a server's requests, fail at the same first call again and again.
  bool is_third_function(const Slot& slot) {
    return std::ranges::none_of(unseen_functions, [&](std::atomic<const Slot*>& function) {
      const Slot* known = nullptr;
      return function.compare_exchange_strong(known, &slot) || known == &slot;
    });
  }

  std::atomic<const Slot*> ignored{nullptr};  // The first that the program is known to ignore.
  std::atomic<Status> status{CUDNN_STATUS_SUCCESS};
  std::atomic<int> process{0};               // A forked child answers only for its own.
  std::atomic<bool> has_lost_result{false};  // A computation is among those that it ignores.
  std::atomic<int> count{0};
  std::array<std::atomic<const Slot*>, 2> unseen_functions{};
};

constinit Unheeded unheeded;
constinit std::atomic<bool> has_any_failed{false};
constinit std::atomic<bool> has_heeded{false};
constinit std::atomic<int> uses_of_unmade_objects{0};
// All that it ignores are creations that have left null, each in a variable that it may test in
// place of the status. onnxruntime does so for each convolution of a new session.
constinit std::atomic<bool> may_test_for_null{false};
constinit std::atomic<const void*> last_null_variable{nullptr};

void say_last(const Slot& slot, Status status, std::string_view rest) {
  static constinit std::atomic<bool> has_said{false};
  if (has_said.exchange(true)) return;
  const os::OwnWork own_work;
  if (const TraceSink* trace = known_shared_state()->trace) trace->tidy();
  const char* name = enum_info(status).name(status, level());
  LineBuffer text;
  text << slot.signature().name << " returned " << (name != nullptr ? name : "a failure") << rest;
  log_crash(view(text));
}

void say_ignored(const Slot& slot, Status status) {
  say_last(slot, status,
           ", and the program went on as if it had succeeded, so its results cannot be trusted. "
           "Exiting with code 70. Fix the first error above, or make the program check what cuDNN "
           "returns and report it with cudnnGetErrorString.");
}

[[noreturn]] void end_for(const UndoneCall& failure) {
  const Slot* first = unheeded.ignored;
  say_ignored(first != nullptr ? *first : failure.call.slot,
              first != nullptr ? unheeded.status.load() : failure.level_status);
  os::end_process(failing_exit_code);
}

int code_in_place_of_success() {
  const Slot* first = unheeded.ignored;
  if (first == nullptr || may_test_for_null || unheeded.process != os::process_id()) return 0;
  say_ignored(*first, unheeded.status);
  return failing_exit_code;
}

// Frameworks time a plan of the graph API a few times unchecked, and then check its real run.
bool cannot_wait(const UndoneCall& failure) {
  return failure.leaves_garbage && !failure.call.slot.has(Role::runs_plan);
}

void note_ignored(const UndoneCall& failure) {
  judge_at_exit();
  unheeded.process = os::process_id();
  if (failure.call.slot.has(Role::computes)) unheeded.has_lost_result = true;
  if (const Slot* none = nullptr;
      unheeded.ignored.compare_exchange_strong(none, &failure.call.slot)) {
    unheeded.status = failure.level_status;
  }
}

}  // namespace

void judge_fatal_failure(const UndoneCall& failure) {
  const Slot& slot = failure.call.slot;
  if (settings().guard == GuardMode::fatal) {
    say_last(slot, failure.level_status, ". Exiting, because CUDNNSHIM_GUARD is fatal.");
    std::abort();
  }
  const bool is_first = !has_any_failed.exchange(true);
  if (slot.has(Role::releases)) {
    may_test_for_null = false;
    return;
  }
  const void* variable = failure.null_variable;
  const bool is_new_variable = last_null_variable.exchange(variable) != variable;
  may_test_for_null = variable != nullptr &&
                      (unheeded.ignored == nullptr || (may_test_for_null && is_new_variable));
  const bool is_threads_first = !std::exchange(cudnnshim_thread.has_failed, true);
  const StatusUse use = failure.use;

  // Whatever it does with a status, no program that heeds one goes on with what it did not get.
  if (failure.uses_unmade_object && ++uses_of_unmade_objects > most_unheeded) end_for(failure);
  if (failure.lacks_handle && failure.leaves_garbage && use != StatusUse::kept &&
      unheeded.count == 0 && unheeded.ignored == nullptr) {
    end_for(failure);
  }
  if (use == StatusUse::branched_on || use == StatusUse::handed_on) return note_failure_read();
  // PyTorch reads its descriptors back, unchecked, for the text of its exception.
  if (has_heeded && use == StatusUse::discarded && slot.has(Role::answers) &&
      !slot.has(Role::creates)) {
    return;
  }
  // Old code often checks only the last of the calls that set something up.
  if (use == StatusUse::kept && !unheeded.has_lost_result) unheeded.ignored = nullptr;

  const bool goes_on =
      use == StatusUse::unseen && (failure.uses_unmade_object || unheeded.is_third_function(slot));
  if (goes_on) may_test_for_null = false;
  if (use == StatusUse::discarded || goes_on) {
    note_ignored(failure);
    if (cannot_wait(failure) && !is_first) end_for(failure);
    if (may_test_for_null) return;
  } else if (is_threads_first || slot.has(Role::creates_handle) ||
             slot.has(Role::creates_graph_part)) {
    // Each of many workers may give up once, and any may ask whether there is a cuDNN. NVIDIA's C++
    // wrapper of the graph API keeps a creation's status in an object, which TensorFlow then
    // checks.
    return;
  }
  if (++unheeded.count > most_unheeded) end_for(failure);
}

void judge_refusal(const UndoneCall& failure) {
  if (failure.use != StatusUse::discarded) return;
  may_test_for_null = false;
  const bool is_first = unheeded.ignored == nullptr;
  note_ignored(failure);
  if (cannot_wait(failure) && !is_first) end_for(failure);
}

void note_failure_read() {
  if (has_any_failed) has_heeded = true;
  unheeded.clear();
}

void judge_at_exit() {
  static constinit std::atomic<bool> is_set{false};
  if (!is_set.exchange(true)) os::review_successful_exit(&code_in_place_of_success);
}

}  // namespace cudnnshim::guard
