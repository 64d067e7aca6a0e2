// The call that a fast thunk has kept on its stack.
#pragma once

#include <array>

#include "shim/base/slot.h"

namespace cudnnshim::guard {

struct ThunkCall {
  std::array<Word, 40> arguments;
  const void* caller;
};

ThunkCall read_thunk_call(const Signature& signature, const Word* saved);

}  // namespace cudnnshim::guard
