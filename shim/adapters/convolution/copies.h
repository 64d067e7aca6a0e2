// Convolution descriptors of the shim's own, found by what they hold. None is ever changed or
// freed, and none is tied to a descriptor of the client's, so none can go stale.
#pragma once

#include <array>

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

// All that a descriptor holds but the reorder type, which only concerns INT8x32 data: that never
// gets a copy.
struct ConvolutionValues {
  static constexpr int most_dimensions = CUDNN_DIM_MAX - 2;

  ConvolutionValues(Convolution convolution, cudnnMathType_t math_type);

  [[nodiscard]] OwnedConvolution make_descriptor() const;

  std::array<int, most_dimensions> pads{};
  std::array<int, most_dimensions> strides{};
  std::array<int, most_dimensions> dilations{};
  int rank = 0;
  int groups = 0;
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t compute{};
  cudnnMathType_t math;
};

// All threads share it. Null when the table has no room: a program may use any number of settings.
Convolution lasting_copy(const ConvolutionValues& values);

}  // namespace cudnnshim::adapters
