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

EnumInfo algorithms_of(const Pass& pass);

// The three passes' results have one layout.
using Performance = cudnnConvolutionFwdAlgoPerf_t;

struct ConvolutionOptions {
  ConvolutionShape shape;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  std::string setter = "cudnnSetConvolutionNdDescriptor";
};

// The memory of x, w and y. A pass reads two of them.
using Operands = std::array<void*, 3>;

// Random x, w and dy on the device.
struct ConvolutionData {
  explicit ConvolutionData(const ConvolutionOptions& options);

  operator Operands() const { return {operands[0], operands[1], operands[2]}; }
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
  struct Parts {
    Tensor x;
    Filter w;
    Tensor y;
    cudnnDataType_t compute_type;
    Tensor z, bias;  // These and the activation are for run_fused().
    cudnnActivationMode_t activation = CUDNN_ACTIVATION_RELU;
    cudnnNanPropagation_t nans = CUDNN_NOT_PROPAGATE_NAN;
  };

  Convolution(Cudnn& cudnn, const ConvolutionOptions& options);
  // Takes only the shape and the setter from the options.
  Convolution(Cudnn& cudnn, const ConvolutionOptions& options, const Parts& parts);

  void set_math(cudnnMathType_t wanted);
  size_t workspace(const Pass& pass, int algo);
  // As a program of the level asks for it.
  int fastest(const Pass& pass);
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
  void run(const Pass& pass, const Operands& data, const Launch& launch,
           const std::string& ending = "");
  // The activation of the forward pass, plus beta times z, plus the bias.
  void run_fused(const Operands& data, const Launch& launch, void* z, void* bias);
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
  Parts parts_;
  std::array<void*, 3> operands_{parts_.x, parts_.w, parts_.y};
  cudnnConvolutionDescriptor_t descriptor_;
  cudnnActivationDescriptor_t activation_;
};

}  // namespace cudnnshim::selftest
