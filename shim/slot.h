// Every export is one jump through its slot. The first call fills the slot with just the layers
// that the function needs on this backend, so a feature that is off costs nothing.
#pragma once

#include <atomic>

#include "loader/os.h"
#include "shim/status.h"

namespace cudnnshim {

struct SlotState {
  std::atomic<os::Code> target{nullptr};              // The backend's function, or the adapter.
  std::atomic<os::Code> untraced{nullptr};            // What the tracer wraps.
  std::atomic<Status> failure{CUDNN_STATUS_SUCCESS};  // The answer when there is no target.
  std::atomic<bool> has_logged{false};
};

template <class Function>
struct Slot {
  using Pointer = typename Function::Type*;

  constexpr explicit Slot(Pointer first_call) : entry(first_call) {}

  // A level's header has types of its own, with the same layout as ours.
  template <class LevelType>
  [[nodiscard]] LevelType* as() const {
    const auto code = reinterpret_cast<os::Code>(entry.load(std::memory_order_acquire));
    return reinterpret_cast<LevelType*>(code);
  }

  std::atomic<Pointer> entry;
  SlotState state;
};

}  // namespace cudnnshim
