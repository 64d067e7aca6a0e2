// The general way through the shim: bind, trace, guard, translate.
#pragma once

#include "shim/base/slot.h"

namespace cudnnshim {

Word dispatch(const Call& call);

// The level's status for one that the slot's target has returned.
Status translated(const Slot& slot, Status status);

// Call inside a handler. The level's status for the exception that has ended a call.
Status status_of_exception(const Call& call, os::Code thrower);

template <class Result, class... Parameters>
Result dispatch_typed(Slot& slot, const void* caller, Parameters... arguments) {
  return from_bits<Result>(
      dispatch({slot, Packed<Result(Parameters...)>::pack(arguments...).data(), caller}));
}

}  // namespace cudnnshim
