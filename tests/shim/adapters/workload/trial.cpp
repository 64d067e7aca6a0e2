#include "tests/shim/adapters/workload/trial.h"

#include <algorithm>
#include <numeric>

namespace cudnnshim::test {

Sizes packed_strides(const Sizes& sizes, cudnnTensorFormat_t format) {
  Sizes innermost_first(sizes.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  if (format == CUDNN_TENSOR_NHWC) {
    std::rotate(innermost_first.begin(), innermost_first.end() - 2, innermost_first.end() - 1);
  }
  Sizes strides(sizes.size());
  int stride = 1;
  for (const int axis : innermost_first) {
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  return strides;
}

Tensor Trial::tensor(const Sizes& sizes, cudnnDataType_t type, cudnnTensorFormat_t format,
                     int gap) {
  auto* made = Cudnn::create<Tensor>(cudnn.cudnnCreateTensorDescriptor);
  const int rank = static_cast<int>(sizes.size());
  if (format == CUDNN_TENSOR_NCHW_VECT_C) {
    cudnn.cudnnSetTensorNdDescriptorEx(made, format, type, rank, sizes.data());
    return made;
  }
  Sizes strides = packed_strides(sizes, format);
  strides[0] += gap;
  cudnn.cudnnSetTensorNdDescriptor(made, type, rank, sizes.data(), strides.data());
  return made;
}

cudnnActivationDescriptor_t Trial::activation(cudnnActivationMode_t mode) {
  auto* made = Cudnn::create<cudnnActivationDescriptor_t>(cudnn.cudnnCreateActivationDescriptor);
  const bool has_coefficient =
      mode == CUDNN_ACTIVATION_CLIPPED_RELU || mode == CUDNN_ACTIVATION_ELU;
  cudnn.cudnnSetActivationDescriptor(made, mode, CUDNN_NOT_PROPAGATE_NAN, has_coefficient ? 6 : 0);
  return made;
}

cudnnDropoutDescriptor_t Trial::dropout(float share) {
  auto* made = Cudnn::create<cudnnDropoutDescriptor_t>(cudnn.cudnnCreateDropoutDescriptor);
  size_t size = 0;
  cudnn.cudnnDropoutGetStatesSize(handle, &size);
  report("set-dropout",
         cudnn.cudnnSetDropoutDescriptor(made, handle, share, dropout_states(), size, 7));
  return made;
}

const void* one(cudnnDataType_t type) {
  static constexpr double as_double = 1;
  static constexpr float as_float = 1;
  return type == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&as_double) : &as_float;
}

const void* zero() {
  static constexpr double value = 0;
  return &value;
}

}  // namespace cudnnshim::test
