// The loader's way in: find, inspect, choose, load.
#pragma once

#include "loader/backend.h"
#include "loader/report.h"

namespace cudnnshim::loader {

// All but the loading: the report gets the candidates, best first.
void survey(const Request& request, const Surroundings& surroundings,
            const Dependencies& dependencies, Report& report);

// The best install that loads, for the life of the process. Null when there is none.
const Backend* load_backend(const Request& request, Report& report);

}  // namespace cudnnshim::loader
