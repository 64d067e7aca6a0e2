// Convolution descriptors. The old spellings give no compute type, so theirs hold float and are
// marked, and the type is taken from the tensors at use.
#include "shim/adapters/convolution/descriptor.h"

#include <algorithm>
#include <span>

#include "shim/adapters/convolution/copies.h"
#include "shim/adapters/support/math_type.h"

namespace cudnnshim::adapters {
namespace {

struct Untyped {};

SideTable<Untyped>& untyped() { return SideTable<Untyped>::get(); }

cudnnDataType_t natural_compute_type(cudnnDataType_t data) {
  if (data == CUDNN_DATA_DOUBLE) return CUDNN_DATA_DOUBLE;
  const bool is_integer = data == CUDNN_DATA_INT8 || data == CUDNN_DATA_INT8x4;
  return is_integer ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
}

// What became dilation in 6 was an upscaling of the input, which was never implemented.
void refuse_upscaling(std::span<const int> factors) {
  if (level() <= 5 && std::ranges::any_of(factors, [](int factor) { return factor > 1; })) {
    refuse("cuDNN 4 and 5 support no upscale other than 1");
  }
}

// Cheaper than the whole shape.
cudnnDataType_t data_type_of(Tensor tensor) {
  require_non_null(tensor);
  cudnnDataType_t type{};
  int rank = 0;
  int first_size = 0;
  int first_stride = 0;
  check(real::cudnnGetTensorNdDescriptor(tensor, 1, &type, &rank, &first_size, &first_stride));
  return type;
}

}  // namespace

// Flat, because every convolution of an old level comes through here.
[[gnu::flatten]] EffectiveConvolution::EffectiveConvolution(Convolution convolution, Tensor data,
                                                            std::optional<cudnnMathType_t> math)
    : effective_(convolution) {
  require_non_null(convolution);
  const cudnnDataType_t type = data_type_of(data);
  std::optional<cudnnDataType_t> compute;
  if (natural_compute_type(type) != CUDNN_DATA_FLOAT && untyped().find(convolution)) {
    compute = natural_compute_type(type);
  }
  cudnnMathType_t held{};
  check(real::cudnnGetConvolutionMathType(convolution, &held));
  const cudnnMathType_t wanted = backend_math(math.value_or(held), type);
  if (!compute && wanted == held) return;

  ConvolutionValues values(convolution, wanted);
  values.compute = compute.value_or(values.compute);
  effective_ = lasting_copy(values);
  if (effective_ == nullptr) effective_ = passing_copy_.emplace(values.make_descriptor());
}

Status create_convolution(Convolution* convolution) {
  check(real::cudnnCreateConvolutionDescriptor(convolution));
  untyped().erase(*convolution);  // Another library may have destroyed the last one here.
  return CUDNN_STATUS_SUCCESS;
}

Status destroy_convolution(Convolution convolution) {
  untyped().erase(convolution);
  return real::cudnnDestroyConvolutionDescriptor(convolution);
}

Status set_convolution_2d(Convolution convolution, int pad_h, int pad_w, int u, int v,
                          int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                          cudnnDataType_t compute) {
  refuse_upscaling(std::array{dilation_h, dilation_w});
  check(real::cudnnSetConvolution2dDescriptor(convolution, pad_h, pad_w, u, v, dilation_h,
                                              dilation_w, mode, compute));
  untyped().erase(convolution);
  return CUDNN_STATUS_SUCCESS;
}

Status set_convolution_nd(Convolution convolution, int rank, const int* pads, const int* strides,
                          const int* dilations, cudnnConvolutionMode_t mode,
                          cudnnDataType_t compute) {
  if (dilations != nullptr && rank > 0 && rank <= CUDNN_DIM_MAX - 2) {
    refuse_upscaling({dilations, static_cast<size_t>(rank)});
  }
  check(real::cudnnSetConvolutionNdDescriptor(convolution, rank, pads, strides, dilations, mode,
                                              compute));
  untyped().erase(convolution);
  return CUDNN_STATUS_SUCCESS;
}

Status set_convolution_2d_untyped(Convolution convolution, int pad_h, int pad_w, int u, int v,
                                  int dilation_h, int dilation_w, cudnnConvolutionMode_t mode) {
  check(set_convolution_2d(convolution, pad_h, pad_w, u, v, dilation_h, dilation_w, mode,
                           CUDNN_DATA_FLOAT));
  untyped().put(convolution, {});
  return CUDNN_STATUS_SUCCESS;
}

Status set_convolution_nd_untyped(Convolution convolution, int rank, const int* pads,
                                  const int* strides, const int* upscales,
                                  cudnnConvolutionMode_t mode) {
  check(set_convolution_nd(convolution, rank, pads, strides, upscales, mode, CUDNN_DATA_FLOAT));
  untyped().put(convolution, {});
  return CUDNN_STATUS_SUCCESS;
}

Status get_convolution_2d_untyped(Convolution convolution, int* pad_h, int* pad_w, int* u, int* v,
                                  int* dilation_h, int* dilation_w, cudnnConvolutionMode_t* mode) {
  cudnnDataType_t compute{};
  return real::cudnnGetConvolution2dDescriptor(convolution, pad_h, pad_w, u, v, dilation_h,
                                               dilation_w, mode, &compute);
}

Status get_convolution_nd_untyped(Convolution convolution, int capacity, int* rank, int* pads,
                                  int* strides, int* upscales, cudnnConvolutionMode_t* mode) {
  cudnnDataType_t compute{};
  return real::cudnnGetConvolutionNdDescriptor(convolution, capacity, rank, pads, strides, upscales,
                                               mode, &compute);
}

}  // namespace cudnnshim::adapters
