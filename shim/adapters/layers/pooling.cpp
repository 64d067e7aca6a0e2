// Pooling descriptors from before propagating NaN could be asked for.
#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

using Pooling = cudnnPoolingDescriptor_t;

Status set_pooling_2d_without_nan(Pooling pooling, cudnnPoolingMode_t mode, int height, int width,
                                  int pad_h, int pad_w, int stride_h, int stride_w) {
  return real::cudnnSetPooling2dDescriptor(pooling, mode, CUDNN_NOT_PROPAGATE_NAN, height, width,
                                           pad_h, pad_w, stride_h, stride_w);
}

Status set_pooling_nd_without_nan(Pooling pooling, cudnnPoolingMode_t mode, int rank,
                                  const int* window, const int* pads, const int* strides) {
  return real::cudnnSetPoolingNdDescriptor(pooling, mode, CUDNN_NOT_PROPAGATE_NAN, rank, window,
                                           pads, strides);
}

Status get_pooling_2d_without_nan(Pooling pooling, cudnnPoolingMode_t* mode, int* height,
                                  int* width, int* pad_h, int* pad_w, int* stride_h,
                                  int* stride_w) {
  cudnnNanPropagation_t nan{};
  return real::cudnnGetPooling2dDescriptor(pooling, mode, &nan, height, width, pad_h, pad_w,
                                           stride_h, stride_w);
}

Status get_pooling_nd_without_nan(Pooling pooling, int capacity, cudnnPoolingMode_t* mode,
                                  int* rank, int* window, int* pads, int* strides) {
  cudnnNanPropagation_t nan{};
  return real::cudnnGetPoolingNdDescriptor(pooling, capacity, mode, &nan, rank, window, pads,
                                           strides);
}

}  // namespace cudnnshim::adapters
