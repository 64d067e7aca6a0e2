// Answers cuDNN's own requests for libraries. Left to the system, cuDNN 9 takes parts from any
// installation on the search path, and does not find the cuBLAS or NVRTC of a wheel.
#pragma once

#include "loader/client/host.h"
#include "loader/load/backend.h"

namespace cudnnshim::loader {

// What to replace in a file of cuDNN for its requests to arrive here.
std::vector<os::Import> loading_imports();

// From now on this backend answers for its major, also to the files of that major that the client
// has loaded. It must never be destroyed.
void serve_own_loads(const Backend& backend, const Host& host);

}  // namespace cudnnshim::loader
