// Level 4's addition with a mode. The modern call reads the same choice off the bias's shape.
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

bool bias_spans(cudnnAddMode_t mode, int dimension) {
  switch (mode) {
    case CUDNN_ADD_SAME_HW:
      return dimension >= 2;
    case CUDNN_ADD_SAME_CHW:
      return dimension >= 1;
    case CUDNN_ADD_SAME_C:
      return dimension == 1;
    case CUDNN_ADD_FULL_TENSOR:
      return true;
  }
  throw Failure(CUDNN_STATUS_BAD_PARAM);
}

}  // namespace

Status add_tensor_by_mode(Handle handle, cudnnAddMode_t mode, const void* alpha, Tensor bias_desc,
                          const void* bias, const void* beta, Tensor y_desc, void* y) {
  const Shape added = shape_of(bias_desc);
  const Shape whole = shape_of(y_desc);
  for (int i = 0; i < whole.rank; ++i) {
    require(added.sizes[i] == (bias_spans(mode, i) ? whole.sizes[i] : 1));
  }
  return real::cudnnAddTensor(handle, alpha, bias_desc, bias, beta, y_desc, y);
}

}  // namespace cudnnshim::adapters
