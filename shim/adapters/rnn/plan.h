#pragma once

#include <memory>

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

// The descriptor that holds the compiled kernels of the plan set on `rnn`. Null without a plan.
std::shared_ptr<const OwnedRnn> planned_descriptor(Handle handle, Rnn rnn,
                                                   const RnnConfig& complete);

}  // namespace cudnnshim::adapters
