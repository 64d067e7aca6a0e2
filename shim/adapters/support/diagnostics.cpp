// Statuses that reach the client other than as a result: the debug callback and runtime errors.
#include <algorithm>
#include <list>
#include <mutex>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {
namespace {

struct Listener {
  cudnnCallback_t function;
  void* data;

  friend bool operator==(const Listener&, const Listener&) = default;
};

// Never freed, because another thread may be inside a listener that was just replaced.
Listener* lasting(const Listener& listener) {
  struct Known {
    std::mutex mutex;
    std::list<Listener> listeners;
  };
  static auto* const known = new Known;
  const std::lock_guard lock(known->mutex);
  const auto found = std::ranges::find(known->listeners, listener);
  return found != known->listeners.end() ? &*found : &known->listeners.emplace_back(listener);
}

void relay(cudnnSeverity_t severity, void* data, const cudnnDebug_t* debug, const char* message) {
  cudnnDebug_t own = *debug;
  own.cudnn_version = static_cast<unsigned>(reported_version().encode());
  own.cudnnStatus = status_at(level(), own.cudnnStatus);
  const auto* listener = static_cast<const Listener*>(data);
  listener->function(severity, listener->data, &own, message);
}

}  // namespace

Status set_callback(unsigned mask, void* data, cudnnCallback_t function) {
  if (function == nullptr) return real::cudnnSetCallback(mask, data, nullptr);
  return real::cudnnSetCallback(mask, lasting({function, data}), &relay);
}

Status get_callback(unsigned* mask, void** data, cudnnCallback_t* function) {
  check(real::cudnnGetCallback(mask, data, function));
  if (data != nullptr && function != nullptr && *function == &relay) {
    const Listener listener = *static_cast<const Listener*>(*data);
    *function = listener.function;
    *data = listener.data;
  }
  return CUDNN_STATUS_SUCCESS;
}

Status query_runtime_error(Handle handle, Status* error, cudnnErrQueryMode_t mode,
                           cudnnRuntimeTag_t* tag) {
  check(real::cudnnQueryRuntimeError(handle, error, mode, tag));
  // The raw mode gives a kernel's own code, which is no status.
  if (mode != CUDNN_ERRQUERY_RAWCODE) *error = status_at(level(), *error);
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace cudnnshim::adapters
