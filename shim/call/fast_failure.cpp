// What a fast thunk does when its target does not simply succeed.
#ifdef __x86_64__

#include <unwind.h>

#include <utility>

#include "shim/base/level.h"
#include "shim/call/dispatch.h"
#include "shim/call/undone_calls.h"
#include "shim/guard/guard.h"
#include "shim/guard/thread_state.h"
#include "shim/guard/thunk_call.h"

namespace cudnnshim::guard {
namespace {

static_assert(offsetof(Slot, entry) == 0 && offsetof(Slot, target) == 8 &&
              offsetof(Slot, general) == 16);

Status level_status(const Call& call, Status status) {
  const Slot& slot = call.slot;
  ThreadState& thread = cudnnshim_thread;
  if (!announce_noted_fault(call) && thread.exception == nullptr) return translated(slot, status);
  try {
    // Thrown again, so that C++ can read and free it.
    if (void* exception = std::exchange(thread.exception, nullptr)) {
      _Unwind_RaiseException(static_cast<_Unwind_Exception*>(exception));
    }
  } catch (...) {
    return status_of_exception(call, slot.is_adapted ? thread.entered : slot.target.load());
  }
  return status_at(level(), CUDNN_STATUS_INTERNAL_ERROR);
}

}  // namespace

extern "C" Status cudnnshim_fast_failed(Slot& slot, Status status, const Word* saved) {
  const ThunkCall kept = read_thunk_call(slot, saved);
  const Call call = kept.call();
  const Status result = level_status(call, status);
  after_failed_call(call, result);
  return result;
}

}  // namespace cudnnshim::guard

#endif
