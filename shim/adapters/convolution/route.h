// What the backend is given for a client's convolution. That is the client's own request, unless
// the backend refuses it: cuDNN 8 dropped cases that earlier ones ran.
#pragma once

#include <functional>

#include "shim/adapters/convolution/descriptor.h"

namespace cudnnshim::adapters {

enum class Operation { forward, fused_forward, backward_data, backward_filter };

struct Route {
  static constexpr int any_algorithm = -1;

  Convolution convolution;
  Tensor input;  // Or its gradient.
  Filter filter;
  int algorithm = any_algorithm;
  // Null in a call that takes only descriptors.
  const void* input_data = nullptr;
  const void* weights = nullptr;

  template <class Algo>
  [[nodiscard]] Algo algorithm_as() const {
    return static_cast<Algo>(algorithm);
  }
};

struct Request {
  Operation operation;
  Handle handle;
  Tensor data;
  Route asked;
  // Stands in for the math type that the client has set.
  std::optional<cudnnMathType_t> math = std::nullopt;
  bool is_question = false;  // About sizes or algorithms.
};

// After `refused` has failed with `refusal`: the status of the first detour that the backend takes.
Status by_detour(const Request& request, const Route& refused, Status refusal,
                 const std::function<Status(const Route&)>& call);

template <class Call>
Status by_accepted_route(const Request& request, const Call& call) {
  const EffectiveConvolution effective(request.asked.convolution, request.data, request.math);
  Route direct = request.asked;
  direct.convolution = effective;
  const Status status = call(direct);
  if (status == CUDNN_STATUS_SUCCESS || level() > 7) return status;
  return by_detour(request, direct, status, std::cref(call));
}

}  // namespace cudnnshim::adapters
