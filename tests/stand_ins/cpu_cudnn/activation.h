#pragma once

#include <algorithm>
#include <cmath>

#include "tests/stand_ins/cpu_cudnn/calls.h"

namespace cudnnshim::cpu {

struct Activation {
  constexpr Activation(cudnnActivationMode_t mode) : mode(mode) {}
  explicit Activation(cudnnActivationDescriptor_t descriptor) {
    cudnnNanPropagation_t nan{};
    double coefficient = 0;
    real<fn::cudnnGetActivationDescriptor>(descriptor, &mode, &nan, &coefficient);
    require(mode <= CUDNN_ACTIVATION_TANH || mode == CUDNN_ACTIVATION_IDENTITY,
            "it has no activation with a coefficient", CUDNN_STATUS_NOT_SUPPORTED);
  }

  double operator()(double x) const {
    if (mode == CUDNN_ACTIVATION_SIGMOID) return 1 / (1 + std::exp(-x));
    if (mode == CUDNN_ACTIVATION_TANH) return 1 - 2 / (1 + std::exp(2 * x));
    return mode == CUDNN_ACTIVATION_RELU ? std::max(x, 0.0) : x;
  }

  [[nodiscard]] double slope_at_output(double y) const {
    if (mode == CUDNN_ACTIVATION_SIGMOID) return y - y * y;
    if (mode == CUDNN_ACTIVATION_TANH) return (1 - y) * (1 + y);
    return mode == CUDNN_ACTIVATION_RELU && y <= 0 ? 0 : 1;
  }

  cudnnActivationMode_t mode{};
};

}  // namespace cudnnshim::cpu
