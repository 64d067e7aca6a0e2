// Ends a program that takes no notice of the failures which the shim has turned into statuses.
// Nothing here allocates or locks, because a crash may have come before.
#pragma once

#include "shim/base/slot.h"
#include "shim/guard/status_use.h"

namespace cudnnshim::guard {

struct UndoneCall {
  const Call& call;
  Status level_status;
  StatusUse use;
  bool leaves_garbage = false;          // A computation, in whose outputs there is no NaN either.
  const void* null_variable = nullptr;  // That of a creation, if it shows the failure.
  bool uses_unmade_object = false;      // Its first argument is what a failed creation has left.
  bool lacks_handle = false;            // The same, for a handle.
};

// Of a call at which the program would have died alone.
void judge_fatal_failure(const UndoneCall& failure);
// Frameworks try much that is refused, so only a status that is discarded counts.
void judge_refusal(const UndoneCall& failure);

// The program has asked what a failure means.
void note_failure_read();

// From now on, an exit with 0 after a failure that was ignored becomes a failing one.
void judge_at_exit();

}  // namespace cudnnshim::guard
