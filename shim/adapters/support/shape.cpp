#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {

size_t Shape::elements() const {
  size_t count = rank > 0 ? 1 : 0;
  for (int i = 0; i < rank; ++i) count *= static_cast<size_t>(sizes[i]);
  return count;
}

bool Shape::is_packed() const {
  int64_t expected = 1;
  for (int i = rank - 1; i >= 0; --i) {
    if (sizes[i] != 1 && strides[i] != expected) return false;
    expected *= sizes[i];
  }
  return true;
}

Shape shape_of(Tensor tensor) {
  require_non_null(tensor);
  Shape shape;
  check(real::cudnnGetTensorNdDescriptor(tensor, CUDNN_DIM_MAX, &shape.type, &shape.rank,
                                         shape.sizes.data(), shape.strides.data()));
  return shape;
}

Shape shape_of(Filter filter) {
  require_non_null(filter);
  Shape shape;
  cudnnTensorFormat_t format{};
  check(real::cudnnGetFilterNdDescriptor(filter, CUDNN_DIM_MAX, &shape.type, &format, &shape.rank,
                                         shape.sizes.data()));
  return shape;
}

size_t size_of_float(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FP8_E4M3:
    case CUDNN_DATA_FP8_E5M2:
      return 1;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16:
      return 2;
    case CUDNN_DATA_FLOAT:
      return 4;
    case CUDNN_DATA_DOUBLE:
      return 8;
    default:
      return 0;
  }
}

size_t element_size(cudnnDataType_t type) {
  require(type == CUDNN_DATA_HALF || type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE,
          CUDNN_STATUS_NOT_SUPPORTED);
  return size_of_float(type);
}

}  // namespace cudnnshim::adapters
