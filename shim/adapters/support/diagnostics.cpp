// What reaches the client other than as a result: the debug callback and runtime errors.
#include <algorithm>
#include <list>

#include "loader/os/fork_safe_mutex.h"
#include "shim/adapters/support/adapter.h"
#include "shim/base/lazy.h"
#include "shim/guard/guard.h"

namespace cudnnshim::adapters {
namespace {

struct Listener {
  cudnnCallback_t function;
  void* data;

  friend bool operator==(const Listener&, const Listener&) = default;
};

// Never freed, because another thread may be inside a listener that was just replaced.
Listener* lasting(const Listener& listener) {
  static constinit os::ForkSafeMutex mutex;
  static constinit Lazy<std::list<Listener>> all;
  std::list<Listener>& known = all.get();
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(known, listener);
  return found != known.end() ? &*found : &known.emplace_back(listener);
}

void relay(cudnnSeverity_t severity, void* data, const cudnnDebug_t* debug, const char* message) {
  cudnnDebug_t translated{};
  if (backend_major() != level()) {
    translated = *debug;
    translated.cudnn_version = static_cast<unsigned>(reported_version().encode());
    translated.cudnnStatus = status_at(level(), translated.cudnnStatus);
    debug = &translated;
  }
  const Listener& listener = *static_cast<const Listener*>(data);
  const auto tell = [&] { listener.function(severity, listener.data, debug, message); };
  guard::run_for_host([](const void* code) { (*static_cast<decltype(&tell)>(code))(); }, &tell);
}

}  // namespace

Status set_callback(unsigned mask, void* data, cudnnCallback_t function) {
  if (function == nullptr) return real::cudnnSetCallback(mask, data, nullptr);
  return real::cudnnSetCallback(mask, lasting({function, data}), &relay);
}

Status get_callback(unsigned* mask, void** data, cudnnCallback_t* function) {
  check(real::cudnnGetCallback(mask, data, function));
  Listener set{function != nullptr ? *function : nullptr, data != nullptr ? *data : nullptr};
  if ((function == nullptr) != (data == nullptr)) {
    unsigned unused = 0;
    check(real::cudnnGetCallback(&unused, &set.data, &set.function));
  }
  if (set.function == &relay) set = *static_cast<const Listener*>(set.data);
  if (function != nullptr) *function = set.function;
  if (data != nullptr) *data = set.data;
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
