// Fills a slot with what its function needs on this backend.
#pragma once

#include <exception>

#include "shim/slot.h"

namespace cudnnshim {

void bind(Slot& slot) noexcept;

// After a crash: makes every function that would enter cuDNN answer without doing so.
void cut_off_backend();

// The status for one of the shim's own exceptions, in cuDNN 9's numbering. Logs the first reason
// of each function.
Status report_failure(Slot& slot, const std::exception& error) noexcept;

}  // namespace cudnnshim
