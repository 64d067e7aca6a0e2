// Backend descriptors that an adapter makes for itself. They live on the host and are cheap.
#pragma once

#include <utility>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

template <class Descriptor, const auto& create, const auto& destroy>
class Owned {
 public:
  template <class... Arguments>
  explicit Owned(Arguments... arguments) {
    check(create(arguments..., &descriptor_));
  }
  Owned(Owned&& other) noexcept : descriptor_(std::exchange(other.descriptor_, nullptr)) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): the part that had `create` has `destroy`.
  ~Owned() {
    if (descriptor_ != nullptr) destroy(descriptor_);
  }

  operator Descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_ = nullptr;
};

using OwnedTensor =
    Owned<Tensor, real::cudnnCreateTensorDescriptor, real::cudnnDestroyTensorDescriptor>;
using OwnedFilter =
    Owned<Filter, real::cudnnCreateFilterDescriptor, real::cudnnDestroyFilterDescriptor>;
using OwnedConvolution = Owned<Convolution, real::cudnnCreateConvolutionDescriptor,
                               real::cudnnDestroyConvolutionDescriptor>;
using OwnedActivation = Owned<cudnnActivationDescriptor_t, real::cudnnCreateActivationDescriptor,
                              real::cudnnDestroyActivationDescriptor>;
using OwnedOpTensor = Owned<cudnnOpTensorDescriptor_t, real::cudnnCreateOpTensorDescriptor,
                            real::cudnnDestroyOpTensorDescriptor>;
using OwnedRnn = Owned<Rnn, real::cudnnCreateRNNDescriptor, real::cudnnDestroyRNNDescriptor>;
using OwnedRnnData =
    Owned<RnnData, real::cudnnCreateRNNDataDescriptor, real::cudnnDestroyRNNDataDescriptor>;
using OwnedGraphObject = Owned<cudnnBackendDescriptor_t, real::cudnnBackendCreateDescriptor,
                               real::cudnnBackendDestroyDescriptor>;

}  // namespace cudnnshim::adapters
