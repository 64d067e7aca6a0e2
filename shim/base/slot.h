// Every export is one jump through its slot. The first call fills the slot with the cheapest way
// that does all that the function needs, so a feature that is off costs nothing.
#pragma once

#include <atomic>
#include <span>

#include "shim/packed.h"
#include "shim/status.h"

namespace cudnnshim {

enum class Binding : uint8_t {
  unbound,
  direct,      // The target's statuses are the level's own.
  translated,  // They must be given the level's numbers.
  failing,     // There is no target: answer with the slot's `answer`.
};

// Assembly code reads the first three members.
struct Slot {
  constexpr Slot(int function, os::Code general, Invoke invoke, os::Code fast)
      : entry(general), general(general), fast(fast), invoke(invoke), function(function) {}

  [[nodiscard]] const Signature& signature() const { return all_signatures()[function]; }

  std::atomic<os::Code> entry;            // The target, `fast` or `general`.
  std::atomic<os::Code> target{nullptr};  // The backend's function, or the adapter.
  const os::Code general;                 // See dispatch.h.
  const os::Code fast;                    // See guard/fast_thunk.h. Null where there is none.
  const Invoke invoke;
  const int function;
  std::atomic<Binding> binding{Binding::unbound};
  std::atomic<bool> is_traced{false};
  std::atomic<bool> has_logged{false};
  std::atomic<Status> answer{CUDNN_STATUS_SUCCESS};
};

// Indexed by a function's id.
std::span<Slot* const> all_slots();

// A call that is under way.
struct Call {
  Slot& slot;
  const Word* arguments;
};

}  // namespace cudnnshim
