// Device memory for adapters whose old API gives them no workspace.
#pragma once

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

// Good until the next call with this handle and stream. It is allocated once, on the device that
// holds `neighbour`, grows when it must, and is freed with the handle.
char* scratch(Handle handle, size_t size, const void* neighbour);

}  // namespace cudnnshim::adapters
