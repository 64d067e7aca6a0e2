// What a tensor or filter descriptor holds.
#pragma once

#include <array>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

struct Shape {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int rank = 0;
  std::array<int, CUDNN_DIM_MAX> sizes{};
  std::array<int, CUDNN_DIM_MAX> strides{};  // Zero for a filter.

  [[nodiscard]] size_t elements() const;
  // Dense and row-major. The stride of a dimension of size 1 does not matter.
  [[nodiscard]] bool is_packed() const;
};

Shape shape_of(Tensor tensor);
Shape shape_of(Filter filter);

// 0 for a type that has no NaN.
size_t size_of_float(cudnnDataType_t type);
// The same for half, float and double. Other types are refused.
size_t element_size(cudnnDataType_t type);

}  // namespace cudnnshim::adapters
