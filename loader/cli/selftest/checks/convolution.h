// A convolution's descriptors and calls in a level's own spelling, and data to try them on.
#pragma once

#include "loader/cli/selftest/checks/suite.h"

namespace cudnnshim::selftest {

using reference::ConvolutionShape;

// The three passes differ only in their names, and in which of x, w and y they take in what order.
struct Pass {
  const char* name;
  const char* result;
  std::array<size_t, 3> order;
};
inline constexpr std::array passes{Pass{"Forward", "y", {0, 1, 2}},
                                   Pass{"BackwardData", "dx", {1, 2, 0}},
                                   Pass{"BackwardFilter", "dw", {0, 2, 1}}};
inline constexpr const Pass& forward_pass = passes[0];

// The three passes' results have one layout.
using Performance = cudnnConvolutionFwdAlgoPerf_t;

struct ConvolutionOptions {
  ConvolutionShape shape;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  std::string setter = "cudnnSetConvolutionNdDescriptor";
};

// Random x, w and dy on the device.
struct ConvolutionData {
  explicit ConvolutionData(const ConvolutionOptions& options);

  [[nodiscard]] void* input(const Pass& pass, size_t i) const { return operands[pass.order[i]]; }
  // Of x, w or y, between the order in memory and NCHW.
  [[nodiscard]] Values in_nchw(size_t operand, const Values& values) const;
  // In NCHW, and computed when first asked for.
  [[nodiscard]] const Values& expected(const Pass& pass);

  ConvolutionOptions options;
  std::array<Sizes, 3> sizes;
  std::array<Buffer, 3> operands;

 private:
  std::array<Values, 3> expected_;
};

class Convolution {
 public:
  Convolution(Cudnn& cudnn, const ConvolutionOptions& options);

  void set_math(cudnnMathType_t wanted);
  size_t workspace(const Pass& pass, int algo);
  // Up to level 7.
  int by_preference(const Pass& pass, cudnnConvolutionFwdPreference_t preference, size_t limit);
  // What _v7, Find or FindEx gives, read in the level's own layout.
  std::vector<Performance> ranked(const Pass& pass);
  std::vector<Performance> found(const Pass& pass);
  std::vector<Performance> found_on(const Pass& pass, const ConvolutionData& data, size_t space);

  struct Launch {
    int algo;
    void* work;
    size_t work_size;
    const Blend& blend;
    void* result;
  };
  // `ending` picks a spelling. Level 4's "_v2" takes no algorithm.
  void run(const Pass& pass, const ConvolutionData& data, const Launch& launch,
           const std::string& ending = "");
  // ReLU of the forward pass, plus beta times z, plus the bias.
  void run_fused(const ConvolutionData& data, const Launch& launch, void* z, void* bias);
  void im2col(const ConvolutionData& data, void* columns);

  // Runs with just the workspace that it is told, and compares.
  void compare(Suite& suite, const Pass& pass, ConvolutionData& data, int algo, size_t work_size,
               const Blend& blend, const std::string& ending = "");

  cudnnMathType_t math = CUDNN_DEFAULT_MATH;

 private:
  template <class... Rest>
  void ask(const std::string& function, const Pass& pass, Rest... rest);
  std::vector<Performance> listed(const std::function<void(int, int*, void*)>& search) const;

  Cudnn& cudnn_;
  Tensor x_;
  Filter w_;
  Tensor y_;
  std::array<void*, 3> operands_{x_, w_, y_};
  cudnnConvolutionDescriptor_t descriptor_;
  Tensor bias_;
  cudnnActivationDescriptor_t relu_;
};

}  // namespace cudnnshim::selftest
