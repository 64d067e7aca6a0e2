// What each execution plan of the graph API does, for the summary. A finished plan does not give
// its operations back, so they are noted as the client puts them together.
#pragma once

#include <string>

#include "shim/base/slot.h"

namespace cudnnshim::trace {

// For a function that `builds_graph`: before any call of it, and after one that has succeeded.
void before_graph_call(const Call& call);
void after_graph_call(const Call& call);

// The operations, their tensors and the engine of the plan that a call runs.
std::string plan_of(const Call& call);

}  // namespace cudnnshim::trace
