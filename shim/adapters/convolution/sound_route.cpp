#include "shim/adapters/convolution/sound_route.h"

#include <algorithm>

#include "shim/adapters/convolution/faulty_releases.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

using loader::Detour;

Faults legacy_faults_of(const Request& request) {
  const Shape data = shape_of(request.data);
  const Shape filter = shape_of(request.asked.filter);
  // The data of a backward call may be the output's gradient, which has the output's channels.
  int groups = 0;
  require_non_null(request.asked.convolution);
  check(real::cudnnGetConvolutionGroupCount(request.asked.convolution, &groups));
  ConvolutionOutline outline{.type = data.type,
                             .rank = data.rank,
                             .channel_stride = data.strides[1],
                             .channels_in_group = filter.sizes[1]};
  std::ranges::copy(data.sizes, outline.input.begin());
  outline.input[1] = outline.channels_in_group * groups;

  Faults faults;
  const auto add = [&](ConvolutionTraits::Operation operation) {
    outline.operation = operation;
    std::ranges::copy(hidden_faults_of(outline), std::back_inserter(faults));
  };
  add(request.operation == Operation::backward_data     ? ConvolutionTraits::backward_data
      : request.operation == Operation::backward_filter ? ConvolutionTraits::backward_filter
                                                        : ConvolutionTraits::forward);
  // A fused call has the workspace of the plain one, so it must go that one's way too.
  if (request.operation == Operation::fused_forward) add(ConvolutionTraits::fused);
  return faults;
}

}  // namespace

Status by_sound_route(Request request, const std::function<Status(const Route&)>& call) {
  const KnownFault* avoided = nullptr;
  for (const KnownFault* fault : legacy_faults_of(request)) {
    if (fault->detour == Detour::refusal) refuse(reason_for(*fault));
    if (fault->detour == Detour::fma_math) {
      request.math = CUDNN_FMA_MATH;
      avoided = fault;
    } else if (fault->detour == Detour::first_algorithm) {
      request.asked.algorithm = std::min(request.asked.algorithm, 0);
      avoided = fault;
    }
  }
  const Status status = by_accepted_route(request, call);
  // Clients ask about every algorithm, and expect many to be refused.
  if (avoided != nullptr && !request.is_question &&
      category_of(status) == CUDNN_STATUS_NOT_SUPPORTED)
    refuse("no algorithm is known to give correct results for this convolution: " +
           reason_for(*avoided));
  return status;
}

bool must_not_be_fused(const Request& request) {
  // The fused call takes no algorithm 0 without an activation.
  const auto forbids_it = [](const KnownFault* fault) {
    return fault->detour == Detour::unfused || fault->detour == Detour::first_algorithm;
  };
  return hides_known_faults(false) && std::ranges::any_of(legacy_faults_of(request), forbids_it);
}

}  // namespace cudnnshim::adapters
