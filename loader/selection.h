// The loader's way in: find, inspect, choose, load.
#pragma once

#include "loader/backend.h"
#include "loader/report.h"

namespace cudnnshim::loader {

// The best install that loads, for the life of the process. Null when there is none.
const Backend* load_backend(const Request& request, Report& report);

}  // namespace cudnnshim::loader
