// The call that a fast thunk has kept on its stack.
#pragma once

#include <algorithm>
#include <array>

#include "shim/base/slot.h"

namespace cudnnshim::guard {

inline constexpr size_t most_thunk_arguments = 40;

struct ThunkCall {
  [[nodiscard]] Call call() const { return {slot, arguments.data(), caller}; }

  Slot& slot;
  std::array<Word, most_thunk_arguments> arguments;
  const void* caller;
};

ThunkCall read_thunk_call(Slot& slot, const Word* saved);

// Of the thunk that starts at this address, which must be one of this copy's.
inline Slot& slot_of_thunk(uintptr_t start) {
  return **std::ranges::find(
      all_slots(), start, [](const Slot* slot) { return reinterpret_cast<uintptr_t>(slot->fast); });
}

}  // namespace cudnnshim::guard
