// Filter descriptors from before they had a format. They were all NCHW.
#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

Status set_filter_4d_nchw(Filter filter, cudnnDataType_t type, int k, int c, int h, int w) {
  return real::cudnnSetFilter4dDescriptor(filter, type, CUDNN_TENSOR_NCHW, k, c, h, w);
}

Status set_filter_nd_nchw(Filter filter, cudnnDataType_t type, int rank, const int* sizes) {
  return real::cudnnSetFilterNdDescriptor(filter, type, CUDNN_TENSOR_NCHW, rank, sizes);
}

Status get_filter_4d_without_format(Filter filter, cudnnDataType_t* type, int* k, int* c, int* h,
                                    int* w) {
  cudnnTensorFormat_t format{};
  return real::cudnnGetFilter4dDescriptor(filter, type, &format, k, c, h, w);
}

Status get_filter_nd_without_format(Filter filter, int capacity, cudnnDataType_t* type, int* rank,
                                    int* sizes) {
  cudnnTensorFormat_t format{};
  return real::cudnnGetFilterNdDescriptor(filter, capacity, type, &format, rank, sizes);
}

}  // namespace cudnnshim::adapters
