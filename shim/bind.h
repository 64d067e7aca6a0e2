// Works out what a slot needs. The part that depends on the signature is in thunks.h.
#pragma once

#include <exception>

#include "shim/slot.h"

namespace cudnnshim {

enum class Binding {
  direct,      // Jump to the target.
  translated,  // Call the target; give its status, or its exception, the level's number.
  failing,     // Answer with the slot's failure.
  too_early,   // Called by the loading itself: fail, and leave the slot as it is.
};

Binding bind(const FunctionInfo& function, SlotState& slot);

// The status for an exception, in cuDNN 9's numbering. Logs the first reason of each function.
Status report_failure(const FunctionInfo& function, SlotState& slot,
                      const std::exception& error) noexcept;

}  // namespace cudnnshim
