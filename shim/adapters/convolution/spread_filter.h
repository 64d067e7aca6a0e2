// A dilated convolution equals a plain one whose filter has zeros between its weights. cuDNN 8 and
// 9 have no dilated kernels for int8, where the zeros change no bit of the result.
#pragma once

#include "shim/adapters/convolution/copies.h"

namespace cudnnshim::adapters {

class SpreadFilter {
 public:
  static bool can_replace(Filter filter, const ConvolutionValues& convolution);

  SpreadFilter(Filter filter, const ConvolutionValues& convolution);

  [[nodiscard]] Filter descriptor() const { return descriptor_; }

  // Spreads the weights into the handle's scratch memory, on its stream.
  [[nodiscard]] const void* fill(Handle handle, const void* weights) const;

 private:
  OwnedFilter descriptor_;
  // The filters as tensors of bytes.
  OwnedTensor packed_weights_, spread_weights_, whole_;
  size_t size_ = 0;
};

}  // namespace cudnnshim::adapters
