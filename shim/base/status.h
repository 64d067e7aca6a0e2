// Statuses. cuDNN 9 renumbered all but success, and its numbers do not overlap the old ones, so
// a status says by itself which numbering it is in. Inside the shim, all are cuDNN 9's.
#pragma once

#include "registry/api.h"

namespace cudnnshim {

using Status = cudnnStatus_t;

Status modern_status(Status any);
// Of one of cuDNN 9's: the status without its detail.
Status category_of(Status status);
// The closest status that a level has.
Status status_at(int level, Status any);

}  // namespace cudnnshim
