#include "shim/adapters/rnn/sequence.h"

#include <algorithm>

#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

// cuDNN 8's per-step calls, and all of 7's, had no such limit.
void refuse_too_many_steps(int count) {
  if (count <= 65'535) return;
  refuse("the sequence has " + std::to_string(count) +
         " steps, and this cuDNN takes at most 65,535. Split it, and pass the hidden state on");
}

}  // namespace

BatchShape batch_shape_of(RnnData data) {
  require_non_null(data);
  BatchShape shape;
  cudnnRNNDataLayout_t layout{};
  int longest = 0;
  double fill = 0;
  check(real::cudnnGetRNNDataDescriptor(data, &shape.type, &layout, &longest, &shape.batch,
                                        &shape.width, 0, nullptr, &fill));
  return shape;
}

Steps::Steps(int count, const Tensor* tensors) {
  require(count > 0 && tensors != nullptr);
  refuse_too_many_steps(count);
  Shape step = shape_of(tensors[0]);
  shape_ = {step.type, step.sizes[0], step.sizes[1]};
  require(shape_.batch > 0);
  lengths_.assign(static_cast<size_t>(shape_.batch), count);

  int running = shape_.batch;
  for (int t = 0; t < count; ++t) {
    if (t > 0 && tensors[t] == tensors[t - 1]) continue;
    step = shape_of(tensors[t]);
    require(step.type == shape_.type && step.sizes[1] == shape_.width && step.sizes[0] <= running);
    require(step.is_packed() && step.elements() == size_t{1} * step.sizes[0] * shape_.width);
    while (running > step.sizes[0]) lengths_[static_cast<size_t>(--running)] = t;
  }
}

OwnedRnnData Steps::as_data(cudnnRNNDataLayout_t layout) const {
  OwnedRnnData data;
  check(real::cudnnSetRNNDataDescriptor(data, shape_.type, layout, lengths_.front(), shape_.batch,
                                        shape_.width, lengths_.data(), nullptr));
  return data;
}

Status checked_set_rnn_data(RnnData data, cudnnDataType_t type, cudnnRNNDataLayout_t layout,
                            int longest, int batch, int width, const int* lengths, void* fill) {
  require(lengths == nullptr || batch <= 0 || std::count(lengths, lengths + batch, 0) == 0);
  refuse_too_many_steps(longest);
  return real::cudnnSetRNNDataDescriptor(data, type, layout, longest, batch, width, lengths, fill);
}

}  // namespace cudnnshim::adapters
