// A random convolution, for the legacy API and the graph API alike.
#pragma once

#include "tests/shim/adapters/workload/trial.h"

namespace cudnnshim::test {

struct RandomConvolution {
  explicit RandomConvolution(Trial& t);

  [[nodiscard]] bool is_integer() const { return compute == CUDNN_DATA_INT32; }

  cudnnDataType_t type, filter_type, output_type, compute;
  cudnnTensorFormat_t format, filter_format, output_format;
  cudnnMathType_t math;
  cudnnConvolutionMode_t mode;
  int groups, gap;
  const void* beta;
  Sizes input, filter, output, bias, pads, strides, dilations;
};

}  // namespace cudnnshim::test
