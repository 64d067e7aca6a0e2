// The call that a fast thunk has kept on its stack.
#pragma once

#include <array>

#include "shim/base/slot.h"

namespace cudnnshim::guard {

inline constexpr size_t most_thunk_arguments = 40;

struct ThunkCall {
  std::array<Word, most_thunk_arguments> arguments;
  const void* caller;
};

ThunkCall read_thunk_call(const Signature& signature, const Word* saved);

}  // namespace cudnnshim::guard
