#include "shim/bind.h"

#include <spdlog/fmt/fmt.h>

#include <new>

#include "shim/backend.h"
#include "shim/failure.h"
#include "shim/foreign_exception.h"
#include "shim/level.h"
#include "shim/log.h"
#include "shim/readiness.h"

namespace cudnnshim {
namespace {

Status status_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->status();
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return out_of_memory ? CUDNN_STATUS_ALLOC_FAILED : CUDNN_STATUS_INTERNAL_ERROR;
}

Binding bind_target(const FunctionInfo& function, SlotState& slot) {
  const int major = backend() != nullptr ? backend_major() : 0;
  const Route route = level_route(function.id, major);
  require(major != 0 || !route.needs_backend, CUDNN_STATUS_NOT_INITIALIZED);
  if (route.kind == Route::Kind::refusal) refuse(route.text);
  if (function.id == fn::cudnnCreate::info.id) check_before_create(*backend());
  if (route.kind == Route::Kind::adapter) {
    slot.target = route.adapter;
    return Binding::translated;
  }
  slot.target = backend_function(route.text != nullptr ? route.text : function.name);
  return major == level() ? Binding::direct : Binding::translated;
}

}  // namespace

Binding bind(const FunctionInfo& function, SlotState& slot) {
  if (is_loading_backend()) return Binding::too_early;
  try {
    return bind_target(function, slot);
  } catch (const std::exception& error) {
    slot.failure = report_failure(function, slot, error);
    return Binding::failing;
  }
}

Status report_failure(const FunctionInfo& function, SlotState& slot,
                      const std::exception& error) noexcept {
  settle_foreign_exception();
  const Status status = status_of(error);
  const std::string_view reason = error.what();
  if (reason.empty() || slot.has_logged.exchange(true)) return status;
  try {
    const Status shown = status_at(level(), status);
    log(LogLevel::warn, fmt::format("{} returns {}: {}", function.name,
                                    enum_info(shown).name(shown, level()), reason));
  } catch (const std::exception&) {
    slot.has_logged = false;  // Out of memory. The next failure tries again.
  }
  return status;
}

}  // namespace cudnnshim
