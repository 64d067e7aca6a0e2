#include "shim/call/dispatch.h"

#include <cxxabi.h>

#include "loader/os/process.h"
#include "loader/os/thread.h"
#include "shim/base/level.h"
#include "shim/base/settings.h"
#include "shim/call/bind.h"
#include "shim/call/foreign_exception.h"
#include "shim/call/undone_calls.h"
#include "shim/guard/crash.h"
#include "shim/guard/guard.h"
#include "shim/session/load_messages.h"
#include "shim/session/session.h"
#include "shim/trace/trace.h"

namespace cudnnshim {
namespace {

bool returns_status(const Slot& slot) { return slot.signature().result.kind == Kind::enumeration; }

// What a function returns when it has no result of cuDNN's to give.
Word failed(const Slot& slot, Status status) {
  if (returns_status(slot)) return to_bits(status_at(level(), status));
  return slot.signature().result.kind == Kind::string ? to_bits<const char*>("") : 0;
}

Word enter_target(const Call& call) {
  const Slot& slot = call.slot;
  guard::ThreadState& thread = guard::cudnnshim_thread;
  const os::Code target = thread.entered = slot.target;
  thread.has_host_thrown = false;
  try {
    const Word result = slot.invoke(target, call.arguments);
    if (result == 0 || !returns_status(slot)) return result;
    return to_bits(translated(slot, from_bits<Status>(result)));
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread has been cancelled.
#endif
  } catch (...) {
    if (thread.has_host_thrown && is_foreign_exception()) throw;
    return failed(slot, status_of_exception(call, thread.entered));
  }
}

Word guarded(const Call& call) {
  const std::optional<Word> result = guard::run(call, &enter_target);
  return result ? *result : failed(call.slot, CUDNN_STATUS_INTERNAL_ERROR);
}

Word serve(const Call& call) {
  const Slot& slot = call.slot;
  if (slot.binding == Binding::failing) {
    if (returns_status(slot) && slot.answer != CUDNN_STATUS_SUCCESS) {
      guard::cudnnshim_thread.undone = slot.undone;
    }
    return failed(slot, slot.answer);
  }
  guard::prepare();
  if (settings().guard == GuardMode::off) return enter_target(call);

  // cudnnDestroy crashes once CUDA has shut down, and the exit frees all that it would.
  if (slot.has(Role::destroys_handle) && os::is_exiting()) return 0;
  const Word result = guarded(call);
  if (slot.has(Role::creates_handle)) os::watch_for_exit();
  return result;
}

}  // namespace

Word dispatch(const Call& call) {
  Slot& slot = call.slot;
  if (slot.binding == Binding::unbound) {
    if (is_loading_backend()) return failed(slot, CUDNN_STATUS_NOT_INITIALIZED);
    note_caller(call.caller);
    bind(slot);
  }
  trace::forget_last_call();
  const bool is_traced = slot.is_traced.load(std::memory_order_relaxed);
  const Word result = is_traced ? trace::client_call(call, &serve) : serve(call);
  if (result != 0 && returns_status(slot)) after_failed_call(call, from_bits<Status>(result));
  return result;
}

Status translated(const Slot& slot, Status status) {
  if (modern_status(status) == CUDNN_STATUS_VERSION_MISMATCH) {
    const os::OwnWork own_work;
    log_mixed_releases(*backend());
  }
  return slot.binding == Binding::direct ? status : status_at(level(), status);
}

Status status_of_exception(const Call& call, os::Code thrower) {
  const bool is_guarded = settings().guard != GuardMode::off;
  const bool is_crash = settle_foreign_exception() && is_guarded;
  const char* text = nullptr;
  try {
    throw;
  } catch (const std::exception& error) {
    if (!is_crash) {
      if (returns_status(call.slot)) guard::cudnnshim_thread.undone = undone_by(error);
      return status_at(level(), log_failure(call.slot, error));
    }
    text = error.what();  // The caller's handler keeps the exception alive.
  } catch (...) {
    text = "not a std::exception";
  }
  const auto* target = reinterpret_cast<const void*>(thrower);
  if (is_guarded) guard::announce_crash({"an uncaught exception ({1})", target, 0, text}, &call);
  if (settings().guard == GuardMode::fatal) std::abort();
  if (returns_status(call.slot)) guard::cudnnshim_thread.undone = Undone::fatal_alone;
  return status_at(level(), CUDNN_STATUS_INTERNAL_ERROR);
}

}  // namespace cudnnshim
