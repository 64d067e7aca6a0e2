// Fills a slot with what its function needs on this backend.
#pragma once

#include <exception>

#include "shim/base/slot.h"

namespace cudnnshim {

void bind(Slot& slot) noexcept;

Undone undone_by(const std::exception& error) noexcept;

// The status for one of the shim's own exceptions, in cuDNN 9's numbering. Logs the first reason
// of each function.
Status log_failure(Slot& slot, const std::exception& error) noexcept;

}  // namespace cudnnshim
