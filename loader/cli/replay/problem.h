// What a call computes, whichever API it is of.
#pragma once

#include <cmath>
#include <optional>

#include "loader/cli/replay/call.h"
#include "loader/cli/selftest/checks/convolution.h"

namespace cudnnshim::replay {

using selftest::Sizes;

// A tensor or a filter.
struct Operand {
  int64_t id = 0;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  Sizes sizes, strides;

  // In elements. A dimension of size 1 is repeated.
  [[nodiscard]] size_t offset_of(const Sizes& place) const;
  [[nodiscard]] size_t span() const;
  [[nodiscard]] bool has_channels_last() const;
};

// What is done to each number after the convolution.
struct Step {
  cudnnPointwiseMode_t mode;  // ADD, MUL, RELU_FWD or IDENTITY.
  double scale = 1;
  std::optional<Operand> other{};
  double other_scale = 1;
  double least = 0, most = HUGE_VAL, slope = 0;  // Of ReLU.
};

struct Problem {
  const selftest::Pass* pass = nullptr;
  std::array<Operand, 3> operands;  // x, w and y.
  selftest::ConvolutionShape shape;
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  double alpha = 1, beta = 0;
  std::vector<Step> steps;
  Operand result;

  // Of the legacy API. Level 4's "_v2" has no algorithm.
  int algorithm = 0;
  std::string ending;
  cudnnNanPropagation_t nans = CUDNN_NOT_PROPAGATE_NAN;

  [[nodiscard]] const Operand& input(size_t i) const { return operands[pass->order[i]]; }
};

// Null unless it is a convolution of the legacy API.
const selftest::Pass* pass_of(const std::string& function);

// Throws NotReplayable.
Problem problem_of(const Call& call);

// "forward f16 NHWC x[8,32,28,28] w[64,32,3,3] pad 1,1".
std::string name_of(const Problem& problem);

}  // namespace cudnnshim::replay
