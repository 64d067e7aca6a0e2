// Every export is one jump through its slot. The first call fills the slot with the cheapest way
// that does all that the function needs, so a feature that is off costs nothing.
#pragma once

#include <atomic>
#include <span>

#include "shim/base/packed.h"
#include "shim/base/status.h"

namespace cudnnshim {

enum class Binding : uint8_t {
  unbound,
  direct,      // The target's statuses are the level's own.
  translated,  // They must be given the level's numbers.
  failing,     // There is no target: answer with the slot's `answer`.
};

// Why the shim, and not cuDNN, has made a call fail.
enum class Undone : uint8_t {
  no,
  refused,
  fatal_alone,  // A crash, or a missing cuDNN, sub-library or function.
};

// Assembly code reads the first three members.
struct Slot {
  constexpr Slot(FunctionInfo info, os::Code general, Invoke invoke, os::Code fast)
      : entry(general),
        general(general),
        fast(fast),
        invoke(invoke),
        function(info.id),
        roles(info.roles) {}

  [[nodiscard]] const Signature& signature() const { return all_signatures()[function]; }
  [[nodiscard]] bool has(Role role) const { return (roles & bit(role)) != 0; }

  std::atomic<os::Code> entry;            // The target, `fast` or `general`.
  std::atomic<os::Code> target{nullptr};  // The backend's function, or the adapter.
  const os::Code general;                 // See call/dispatch.h.
  const os::Code fast;                    // See guard/fast_thunk.h. Null where there is none.
  const Invoke invoke;
  const int function;
  const unsigned roles;
  std::atomic<Binding> binding{Binding::unbound};
  std::atomic<bool> is_adapted{false};
  std::atomic<bool> is_traced{false};
  std::atomic<bool> has_logged{false};
  std::atomic<Undone> undone{Undone::no};  // What the answer stands for.
  std::atomic<Status> answer{CUDNN_STATUS_SUCCESS};
};

// Indexed by a function's id.
std::span<Slot* const> all_slots();

// A call that is under way.
struct Call {
  Slot& slot;
  const Word* arguments;
  const void* caller = nullptr;  // Its return address.
};

}  // namespace cudnnshim
