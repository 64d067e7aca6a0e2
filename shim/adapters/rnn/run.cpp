#include "shim/adapters/rnn/run.h"

#include <algorithm>

#include "shim/adapters/rnn/plan.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {

RnnRun::RnnRun(Handle handle, Rnn rnn, RnnData x)
    : handle_(handle), client_(rnn), x_(batch_shape_of(x)) {
  require_non_null(handle);
  const RnnConfig held = RnnConfig::read(rnn);
  config_ = held.completed(x_.width, x_.type);
  own_ = planned_descriptor(handle, rnn, config_);
  if (!own_ && held.is_legacy()) {
    own_ = std::make_shared<const OwnedRnn>();
    config_.write(*own_);
  }
}

OwnedTensor RnnRun::hidden(std::initializer_list<State> states) const {
  return state(config_.projection_size, states);
}

OwnedTensor RnnRun::cell(std::initializer_list<State> states) const {
  // Only an LSTM has a cell state. For the others, clients pass anything.
  return config_.cell == CUDNN_LSTM ? state(config_.hidden_size, states)
                                    : state(config_.hidden_size, {});
}

OwnedTensor RnnRun::state(int width, std::initializer_list<State> states) const {
  const std::array sizes{config_.layers * config_.directions(), x_.batch, width};
  const std::array strides{x_.batch * width, width, 1};
  for (const State& given : states) {
    if (given.data == nullptr) continue;
    const Shape shape = shape_of(given.descriptor);
    require(shape.type == x_.type && std::equal(sizes.begin(), sizes.end(), shape.sizes.begin()));
    require(shape.is_packed() && shape.elements() == size_t{1} * sizes[0] * strides[0]);
  }
  OwnedTensor tensor;
  check(real::cudnnSetTensorNdDescriptor(tensor, x_.type, 3, sizes.data(), strides.data()));
  return tensor;
}

size_t RnnRun::weights_size(Filter weights) const {
  size_t size = 0;
  check(real::cudnnGetRNNWeightSpaceSize(handle_, rnn(), &size));
  const Shape shape = shape_of(weights);
  require(shape.type == x_.type && shape.elements() * element_size(shape.type) >= size);
  return size;
}

}  // namespace cudnnshim::adapters
