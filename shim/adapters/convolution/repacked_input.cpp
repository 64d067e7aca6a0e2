#include "shim/adapters/convolution/repacked_input.h"

#include "shim/adapters/support/scalar.h"
#include "shim/adapters/support/scratch.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {

bool RepackedInput::can_help(Tensor input, Filter filter) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  int first_size = 0;
  check(real::cudnnGetFilterNdDescriptor(filter, 1, &type, &format, &rank, &first_size));
  const Shape shape = shape_of(input);
  return format == CUDNN_TENSOR_NCHW && shape.strides[1] == 1 && !shape.is_packed();
}

RepackedInput::RepackedInput(Handle handle, Tensor input, const void* data)
    : handle_(handle), input_(input), data_(data) {
  const Shape shape = shape_of(input);
  type_ = shape.type;
  check(real::cudnnSetTensorNdDescriptorEx(descriptor_, CUDNN_TENSOR_NCHW, type_, shape.rank,
                                           shape.sizes.data()));
  if (data == nullptr) return;
  copy_ = scratch(handle, shape.elements() * element_size(type_), data);
  transform(input, data, descriptor_, copy_);
}

void RepackedInput::copy_back() const {
  if (copy_ != nullptr) transform(descriptor_, copy_, input_, const_cast<void*>(data_));
}

void RepackedInput::transform(Tensor from_desc, const void* from, Tensor to_desc, void* to) const {
  check(real::cudnnTransformTensor(handle_, Scalar(1, type_), from_desc, from, Scalar(0, type_),
                                   to_desc, to));
}

}  // namespace cudnnshim::adapters
