// A batch of sequences, as the legacy API describes it and as _v8 does.
#pragma once

#include <vector>

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

struct BatchShape {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int batch = 0;
  int width = 0;

  friend bool operator==(const BatchShape&, const BatchShape&) = default;
};

BatchShape batch_shape_of(RnnData data);

// One tensor per time step, [batch, width, 1]. The batch shrinks as sequences end.
class Steps {
 public:
  Steps(int count, const Tensor* tensors);

  [[nodiscard]] const BatchShape& shape() const { return shape_; }
  [[nodiscard]] bool has_same_batches(const Steps& other) const {
    return lengths_ == other.lengths_;
  }

  // Packed is how the steps lie in memory.
  [[nodiscard]] OwnedRnnData as_data(
      cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) const;

  friend bool operator==(const Steps&, const Steps&) = default;

 private:
  BatchShape shape_;
  std::vector<int> lengths_;
};

}  // namespace cudnnshim::adapters
