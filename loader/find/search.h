// Finds installs of cuDNN without loading them.
#pragma once

#include <vector>

#include "loader/report.h"
#include "loader/surroundings.h"

namespace cudnnshim::loader {

// The backends that can serve a level, best first: its own major, then the newest.
std::vector<int> majors_for(int level);

// Those that could be loaded into this process, in the order of finding. Not yet inspected.
std::vector<Install> find_installs(const Request& request, const Surroundings& surroundings,
                                   Report& report);

}  // namespace cudnnshim::loader
