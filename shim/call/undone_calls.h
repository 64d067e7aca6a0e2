// What follows when the shim, and not cuDNN, has made a call fail: NaN in its outputs, and the end
// of a program that takes no notice. docs/crashes.md has the rule.
#pragma once

#include "shim/base/slot.h"

namespace cudnnshim {

// Once for each client's call that ends with a failing status, in the level's numbering.
void after_failed_call(const Call& call, Status level_status);

}  // namespace cudnnshim
