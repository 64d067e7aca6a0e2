#include "shim/call/bind.h"

#include <spdlog/fmt/fmt.h>

#include <new>

#include "loader/os/thread.h"
#include "shim/base/failure.h"
#include "shim/base/log.h"
#include "shim/call/route.h"
#include "shim/guard/crash.h"
#include "shim/guard/guard.h"
#include "shim/session/session.h"
#include "shim/session/usability.h"
#include "shim/trace/trace.h"

namespace cudnnshim {
namespace {

Status status_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->status();
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return out_of_memory ? CUDNN_STATUS_ALLOC_FAILED : CUDNN_STATUS_INTERNAL_ERROR;
}

bool needs_backend(const Slot& slot) { return level_route(slot.function, 0).needs_backend; }

void bind_after_crash(Slot& slot) {
  slot.answer = slot.has(Role::releases) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;
  slot.undone = Undone::fatal_alone;
  slot.binding = Binding::failing;
  slot.entry = slot.general;
}

// After a crash: makes every function that would enter cuDNN answer without doing so.
void cut_off_backend() {
  for (Slot* slot : all_slots()) {
    if (slot->binding != Binding::unbound && needs_backend(*slot)) bind_after_crash(*slot);
  }
}

os::Code cheapest_entry(const Slot& slot) {
  // An adapter looks at the call that is being recorded, which only the general way keeps true.
  if (slot.is_traced || (slot.is_adapted && settings().traces_each_call())) return slot.general;
  const bool needs_result =
      slot.binding != Binding::direct || trace::wants_failures(slot.signature());
  if (settings().guard == GuardMode::off && !needs_result) return slot.target;
  const bool watches_exit = slot.has(Role::creates_handle) || slot.has(Role::destroys_handle);
  return slot.fast != nullptr && !watches_exit ? slot.fast : slot.general;
}

void bind_target(Slot& slot) {
  const int major = backend() != nullptr ? backend_major() : 0;
  const Route route = level_route(slot.function, major);
  if (major == 0 && route.needs_backend) throw Unavailable(CUDNN_STATUS_NOT_INITIALIZED);
  if (route.kind == Route::Kind::refusal) refuse(route.text);
  if (slot.has(Role::creates_handle)) check_before_create(*backend());
  const char* name = route.text != nullptr ? route.text : slot.signature().name;
  slot.is_adapted = route.kind == Route::Kind::adapter;
  slot.target = slot.is_adapted ? route.adapter : backend_function(name);
  slot.binding = major == level() && !slot.is_adapted ? Binding::direct : Binding::translated;
  slot.entry = cheapest_entry(slot);
}

}  // namespace

void bind(Slot& slot) noexcept {
  const os::OwnWork own_work;
  try {
    guard::arm(&cut_off_backend);
    slot.is_traced = trace::wants(slot.signature());
    if (!guard::has_crashed() || !needs_backend(slot)) bind_target(slot);
  } catch (const std::exception& error) {
    slot.answer = log_failure(slot, error);
    slot.undone = undone_by(error);
    slot.binding = Binding::failing;
  }
  // Asked last, because another thread may have crashed meanwhile.
  if (guard::has_crashed() && needs_backend(slot)) bind_after_crash(slot);
}

Undone undone_by(const std::exception& error) noexcept {
  if (dynamic_cast<const Unavailable*>(&error) != nullptr) return Undone::fatal_alone;
  const bool is_as_in_cudnn = *error.what() == '\0' || status_of(error) == CUDNN_STATUS_BAD_PARAM;
  return is_as_in_cudnn ? Undone::no : Undone::refused;
}

Status log_failure(Slot& slot, const std::exception& error) noexcept {
  const Status status = status_of(error);
  const std::string_view reason = error.what();
  if (reason.empty() || slot.has_logged.exchange(true)) return status;
  const os::OwnWork own_work;
  try {
    const Status shown = status_at(level(), status);
    log(LogLevel::warn, fmt::format("{} returns {}: {}", slot.signature().name,
                                    enum_info(shown).name(shown, level()), reason));
  } catch (const std::exception&) {
    slot.has_logged = false;  // Out of memory. The next failure tries again.
  }
  return status;
}

}  // namespace cudnnshim
