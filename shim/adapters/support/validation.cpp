// Arguments that real 7.6 or 8.9 rejects and a later cuDNN accepts. Clients probe with them.
#include <algorithm>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {
namespace {

void require_known(cudnnDataType_t type, int rank) { require(rank >= 3 && level_knows(type)); }

bool has_zero(const int* values, int count) {
  return values != nullptr && count > 0 && std::count(values, values + count, 0) > 0;
}

}  // namespace

Status checked_set_tensor_4d(Tensor tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n,
                             int c, int h, int w) {
  require(level_knows(type));
  return real::cudnnSetTensor4dDescriptor(tensor, format, type, n, c, h, w);
}

Status checked_set_tensor_4d_ex(Tensor tensor, cudnnDataType_t type, int n, int c, int h, int w,
                                int n_stride, int c_stride, int h_stride, int w_stride) {
  require(level_knows(type) && n_stride != 0 && c_stride != 0 && h_stride != 0 && w_stride != 0);
  return real::cudnnSetTensor4dDescriptorEx(tensor, type, n, c, h, w, n_stride, c_stride, h_stride,
                                            w_stride);
}

Status checked_set_tensor_nd(Tensor tensor, cudnnDataType_t type, int rank, const int* sizes,
                             const int* strides) {
  require_known(type, rank);
  require(level() >= 8 || !has_zero(strides, rank <= CUDNN_DIM_MAX ? rank : 0));
  return real::cudnnSetTensorNdDescriptor(tensor, type, rank, sizes, strides);
}

Status checked_set_tensor_nd_ex(Tensor tensor, cudnnTensorFormat_t format, cudnnDataType_t type,
                                int rank, const int* sizes) {
  require_known(type, rank);
  return real::cudnnSetTensorNdDescriptorEx(tensor, format, type, rank, sizes);
}

Status checked_set_filter_4d(Filter filter, cudnnDataType_t type, cudnnTensorFormat_t format, int k,
                             int c, int h, int w) {
  require(level_knows(type));
  return real::cudnnSetFilter4dDescriptor(filter, type, format, k, c, h, w);
}

Status checked_set_filter_nd(Filter filter, cudnnDataType_t type, cudnnTensorFormat_t format,
                             int rank, const int* sizes) {
  require_known(type, rank);
  return real::cudnnSetFilterNdDescriptor(filter, type, format, rank, sizes);
}

Status checked_set_activation(cudnnActivationDescriptor_t activation, cudnnActivationMode_t mode,
                              cudnnNanPropagation_t nan, double coefficient) {
  require(level_knows(mode));
  return real::cudnnSetActivationDescriptor(activation, mode, nan, coefficient);
}

Status checked_set_convolution_math(Convolution convolution, cudnnMathType_t math) {
  require(level_knows(math));
  return real::cudnnSetConvolutionMathType(convolution, math);
}

}  // namespace cudnnshim::adapters
