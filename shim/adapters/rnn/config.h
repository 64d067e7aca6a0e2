// What an RNN descriptor holds.
//
// The legacy setter is not told the input size or the data type, which _v8 demands. So it stores
// a placeholder size, which also marks the descriptor as legacy, and each use makes a complete
// descriptor of its own. The shim keeps no state for this.
#pragma once

#include <limits>

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

// Before 7 this argument was called the data's type. Summing in float can only be more exact.
inline cudnnDataType_t level_precision(cudnnDataType_t given) {
  return level() <= 6 && given == CUDNN_DATA_HALF ? CUDNN_DATA_FLOAT : given;
}

struct RnnConfig {
  static constexpr int unknown_input_size = std::numeric_limits<int>::max();

  cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD;
  cudnnRNNMode_t cell = CUDNN_RNN_RELU;
  cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS;
  cudnnDirectionMode_t direction = CUDNN_UNIDIRECTIONAL;
  cudnnRNNInputMode_t input_mode = CUDNN_LINEAR_INPUT;
  cudnnDataType_t data_type = CUDNN_DATA_FLOAT;
  cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  int input_size = unknown_input_size;
  int hidden_size = 0;
  int projection_size = 0;  // The hidden size when there is no projection.
  int layers = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  uint32_t flags = CUDNN_RNN_PADDED_IO_DISABLED;
  cudnnRNNClipMode_t clip = CUDNN_RNN_CLIP_NONE;
  cudnnNanPropagation_t clip_nan = CUDNN_NOT_PROPAGATE_NAN;
  double clip_low = 0;
  double clip_high = 0;

  // A descriptor that was never set gives the defaults above, as the legacy getters did.
  static RnnConfig read(Rnn rnn);
  void write(Rnn rnn) const;

  // With the input size and data type filled in, and the math that this level is to get.
  [[nodiscard]] RnnConfig completed(int input, cudnnDataType_t data) const;

  [[nodiscard]] bool is_set() const { return hidden_size > 0; }
  [[nodiscard]] bool is_legacy() const { return input_size == unknown_input_size; }
  [[nodiscard]] int directions() const { return direction == CUDNN_BIDIRECTIONAL ? 2 : 1; }
  [[nodiscard]] int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }

  friend bool operator==(const RnnConfig&, const RnnConfig&) = default;
};

}  // namespace cudnnshim::adapters
