#include "shim/adapters/convolution/spread_filter.h"

#include <climits>

#include "shim/adapters/support/scalar.h"
#include "shim/adapters/support/scratch.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {

// cuDNN has only ever convolved int8 in two dimensions. A filter of INT8x32 may be in an order of
// the backend's own.
bool SpreadFilter::can_replace(Filter filter, const ConvolutionValues& convolution) {
  const Shape shape = shape_of(filter);
  return (shape.type == CUDNN_DATA_INT8 || shape.type == CUDNN_DATA_INT8x4) && shape.rank == 4 &&
         convolution.rank == 2 && (convolution.dilations[0] > 1 || convolution.dilations[1] > 1);
}

SpreadFilter::SpreadFilter(Filter filter, const ConvolutionValues& convolution) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int k = 0;
  int c = 0;
  int h = 0;
  int w = 0;
  check(real::cudnnGetFilter4dDescriptor(filter, &type, &format, &k, &c, &h, &w));
  const int down = convolution.dilations[0];
  const int across = convolution.dilations[1];
  const auto spread = [](int size, int dilation) { return (size - 1.0) * dilation + 1; };
  if (spread(h, down) * spread(w, across) * k * c > INT_MAX) {
    refuse(
        "this cuDNN has no dilated int8 convolution, and a filter without dilation would take 2 GB "
        "or more");
  }
  const auto height = static_cast<int>(spread(h, down));
  const auto width = static_cast<int>(spread(w, across));
  check(real::cudnnSetFilter4dDescriptor(descriptor_, type, format, k, c, height, width));

  // In each format a filter is so many planes, whose points hold so many channels.
  const int channels = format == CUDNN_TENSOR_NHWC ? c : type == CUDNN_DATA_INT8x4 ? 4 : 1;
  const int planes = k * (c / channels);
  const int row = width * channels;
  constexpr auto bytes = CUDNN_DATA_INT8;
  check(real::cudnnSetTensor4dDescriptor(packed_weights_, CUDNN_TENSOR_NHWC, bytes, planes,
                                         channels, h, w));
  check(real::cudnnSetTensor4dDescriptor(whole_, CUDNN_TENSOR_NHWC, bytes, planes, channels, height,
                                         width));
  // A dilation along a side of 1 is no step at all.
  check(real::cudnnSetTensor4dDescriptorEx(spread_weights_, bytes, planes, channels, h, w,
                                           height * row, 1, std::min(down, height) * row,
                                           std::min(across, width) * channels));
  size_ = static_cast<size_t>(planes) * height * row;
}

const void* SpreadFilter::fill(Handle handle, const void* weights) const {
  const Scalar zero(0, CUDNN_DATA_INT8);
  const Scalar one(1, CUDNN_DATA_INT8);
  char* spread = scratch(handle, size_, weights);
  check(real::cudnnSetTensor(handle, whole_, spread, zero));
  check(real::cudnnTransformTensor(handle, one, packed_weights_, weights, zero, spread_weights_,
                                   spread));
  return spread;
}

}  // namespace cudnnshim::adapters
