// What a fast thunk does when cuDNN does not simply succeed.
#include "shim/guard/thread_state.h"

#if CUDNNSHIM_HAS_FAST_THUNKS

#include <unwind.h>

#include <algorithm>
#include <utility>

#include "shim/base/level.h"
#include "shim/call/dispatch.h"
#include "shim/guard/crash.h"
#include "shim/trace/trace.h"

namespace cudnnshim::guard {
namespace {

static_assert(offsetof(Slot, entry) == 0 && offsetof(Slot, target) == 8 &&
              offsetof(Slot, general) == 16 && offsetof(ThreadState, room) == 0);

constexpr size_t most_arguments = 40;

std::array<Word, most_arguments> in_order(const Signature& signature, const Word* saved) {
  const auto is_float = [](const ParameterInfo& parameter) {
    const Kind kind = parameter.value.kind;
    return parameter.passing == Passing::value && (kind == Kind::float32 || kind == Kind::float64);
  };
  const auto floats = std::ranges::count_if(signature.parameters, is_float);
  const auto stacked = std::max<ptrdiff_t>(std::ssize(signature.parameters) - floats - 6, 0);
  const Word* next_float = saved + stacked;
  const Word* in_registers = next_float + floats;
  std::array<Word, most_arguments> arguments{};
  for (size_t i = 0, integer = 0; i < std::min(signature.parameters.size(), most_arguments); ++i) {
    if (is_float(signature.parameters[i])) {
      arguments[i] = *next_float++;
    } else {
      arguments[i] = integer < 6 ? in_registers[integer] : saved[integer - 6];
      ++integer;
    }
  }
  return arguments;
}

Status level_status(const Call& call, Status status) {
  const Slot& slot = call.slot;
  ThreadState& thread = cudnnshim_thread;
  if (thread.fault.kind == nullptr && thread.exception == nullptr) return translated(slot, status);

  if (thread.fault.kind != nullptr) announce_crash(std::exchange(thread.fault, {}), &call);
  try {
    // Thrown again, so that C++ can read and free it.
    if (void* exception = std::exchange(thread.exception, nullptr)) {
      _Unwind_RaiseException(static_cast<_Unwind_Exception*>(exception));
    }
  } catch (...) {
    return status_of_exception(call, slot.target);
  }
  return status_at(level(), CUDNN_STATUS_INTERNAL_ERROR);
}

}  // namespace

extern "C" Status cudnnshim_fast_failed(Slot& slot, Status status, const Word* saved) {
  const Signature& signature = slot.signature();
  const auto arguments = in_order(signature, saved);
  const Call call{slot, arguments.data(),
                  from_bits<const void*>(saved[signature.parameters.size() | 1])};
  const Status result = level_status(call, status);
  trace::after_failure(call, result);
  return result;
}

}  // namespace cudnnshim::guard

#endif
