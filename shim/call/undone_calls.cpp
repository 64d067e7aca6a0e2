#include "shim/call/undone_calls.h"

#include <algorithm>
#include <array>
#include <utility>

#include "loader/os/memory.h"
#include "loader/os/thread.h"
#include "shim/adapters/support/unwritten_outputs.h"
#include "shim/base/call_text.h"
#include "shim/base/level.h"
#include "shim/guard/crash.h"
#include "shim/guard/guard.h"
#include "shim/guard/ignored_failures.h"
#include "shim/guard/thread_state.h"
#include "shim/trace/trace.h"

namespace cudnnshim {
namespace {

using guard::StatusUse;

// What the program's variable holds after a failed creation. All ones, which no object is, if none.
constexpr Word no_object = ~Word{0};
constinit std::atomic<Word> unmade_handle{no_object};
constinit std::atomic<Word> unmade_descriptor{no_object};

// Objects that do not hold what the program thinks, because it has set them up after the crash.
class StaleObjects {
 public:
  void add(Word object) {
    if (object == 0 || has(object)) return;
    if (const size_t place = count_++; place < objects_.size()) objects_[place] = object;
  }

  [[nodiscard]] bool has(Word object) const {
    return count_ > objects_.size() ||
           std::ranges::any_of(objects_, [&](const auto& each) { return each == object; });
  }

 private:
  std::array<std::atomic<Word>, 512> objects_{};
  std::atomic<size_t> count_{0};
};
constinit StaleObjects stale_objects;

// Whether the first argument is that object, which is a handle or a descriptor.
bool starts_with(const Call& call, Word object, bool is_handle) {
  const auto parameters = call.slot.signature().parameters;
  if (parameters.empty() || parameters[0].passing != Passing::value) return false;
  const Kind kind = parameters[0].value.kind;
  const bool fits =
      is_handle ? kind == Kind::handle : kind == Kind::descriptor || kind == Kind::address;
  return fits && object != no_object && call.arguments[0] == object;
}

// Gives a creation's variable, if that holds null.
const void* note_objects(const Call& call) {
  const auto parameters = call.slot.signature().parameters;
  if (!call.slot.has(Role::creates)) {
    if (call.slot.has(Role::sets_up) && guard::has_crashed()) stale_objects.add(call.arguments[0]);
    return nullptr;
  }
  const auto output = std::ranges::find_if(parameters, &ParameterInfo::is_output);
  if (output == parameters.end()) return nullptr;
  const auto* variable = from_bits<const void*>(call.arguments[output - parameters.begin()]);
  if (!os::is_readable(variable, sizeof(Word))) return nullptr;
  const auto left = value_at<Word>(variable);
  (call.slot.has(Role::creates_handle) ? unmade_handle : unmade_descriptor) = left;
  if (guard::has_crashed()) stale_objects.add(left);
  return left == 0 ? variable : nullptr;
}

// Under the guard, since it asks cuDNN about descriptors that may be wild.
template <bool spares_inputs>
Word fill_outputs(const Call& call) {
  const auto is_stale = [](Word object) {
    return object == unmade_handle || stale_objects.has(object);
  };
  return adapters::fill_with_nan(call, spares_inputs, is_stale) ? 1 : 0;
}

bool leaves_nan(const Call& call, bool spares_inputs) {
  const os::OwnWork own_work;
  const auto fill = spares_inputs ? &fill_outputs<true> : &fill_outputs<false>;
  guard::prepare();
  return guard::run(call, fill).value_or(0) != 0;
}

// The program's own cuDNN might have done what this one of another major does not support.
bool is_refused_by_another_major(const Call& call, Status level_status) {
  return call.slot.binding == Binding::translated && call.slot.has(Role::computes) &&
         category_of(modern_status(level_status)) == CUDNN_STATUS_NOT_SUPPORTED;
}

}  // namespace

void after_failed_call(const Call& call, Status level_status) {
  Undone undone = std::exchange(guard::cudnnshim_thread.undone, Undone::no);
  trace::after_failure(call, level_status);
  const bool lacks_handle = starts_with(call, unmade_handle, true);
  const bool lacks_object = lacks_handle || starts_with(call, unmade_descriptor, false);
  if (lacks_object || (guard::has_crashed() && call.slot.binding == Binding::failing))
    undone = Undone::fatal_alone;
  if (undone == Undone::no && !is_refused_by_another_major(call, level_status)) return;

  const os::KeptError kept_error;
  const Slot& slot = call.slot;
  const bool computes =
      slot.has(Role::computes) && !slot.has(Role::answers) && !slot.has(Role::sets_up);
  guard::UndoneCall failure{call, level_status, guard::use_of_status(call.caller, level_status)};
  // A program that goes another way needs its data. Any may do so when cuDNN itself refuses.
  const bool spares_inputs = undone == Undone::no ? failure.use != StatusUse::discarded
                                                  : failure.use == StatusUse::branched_on;
  failure.leaves_garbage = computes && !leaves_nan(call, spares_inputs);
  if (undone == Undone::fatal_alone) {
    failure.uses_unmade_object = lacks_object;
    failure.lacks_handle = lacks_handle;
    failure.null_variable = note_objects(call);
    guard::judge_fatal_failure(failure);
  } else if (failure.leaves_garbage || slot.has(Role::sets_up)) {
    guard::judge_refusal(failure);
  }
}

}  // namespace cudnnshim
