// Keeps a call of the legacy API away from the cases in which the backend has a hidden fault.
#pragma once

#include "shim/adapters/convolution/route.h"

namespace cudnnshim::adapters {

Status by_sound_route(Request request, const std::function<Status(const Route&)>& call);

// Whether a convolution with bias and activation must be three calls.
bool must_not_be_fused(const Request& request);

// A size and the computation that it is for come to the same route, because they try the same ones.
template <class Call>
Status by_any_route(const Request& request, const Call& call) {
  return hides_known_faults(false) ? by_sound_route(request, std::cref(call))
                                   : by_accepted_route(request, call);
}

}  // namespace cudnnshim::adapters
