// cuDNN 7 took a convolution's input with its channels last beside a filter and an output that had
// them first. In the backward calls, cuDNN 8 and 9 need a copy of it in their layout.
#pragma once

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

class RepackedInput {
 public:
  static bool can_help(Tensor input, Filter filter);

  // `data` is null in a call that takes only descriptors. The copy is in the handle's scratch
  // memory.
  RepackedInput(Handle handle, Tensor input, const void* data);

  [[nodiscard]] Tensor descriptor() const { return descriptor_; }
  [[nodiscard]] const void* data() const { return copy_; }

  // For the input's gradient, which the call writes.
  void copy_back() const;

 private:
  void transform(Tensor from_desc, const void* from, Tensor to_desc, void* to) const;

  Handle handle_;
  Tensor input_;
  const void* data_;
  cudnnDataType_t type_;
  OwnedTensor descriptor_;
  char* copy_ = nullptr;
};

}  // namespace cudnnshim::adapters
