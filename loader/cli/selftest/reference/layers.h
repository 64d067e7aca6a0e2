// What cuDNN's layers compute, in float64. Images are square and NCHW.
#pragma once

#include "registry/api.h"
#include "loader/cli/selftest/reference/tape.h"

namespace cudnnshim::reference {

struct Images {
  int count, channels, side;

  [[nodiscard]] std::vector<int> sizes() const { return {count, channels, side, side}; }
  [[nodiscard]] size_t elements() const { return at(count, 0, 0, 0); }
  [[nodiscard]] size_t at(int n, int c, int y, int x) const {
    const int index = ((n * channels + c) * side + y) * side + x;
    return static_cast<size_t>(index);
  }
};

// (x, w) -> y. Cross-correlation.
Model convolution(Images x, Images w, Images y, int pad, int stride);
// (x) -> y, over 2x2 windows with stride 2.
Model pooling(Images x, cudnnPoolingMode_t mode);
// (x) -> y
Model activation(cudnnActivationMode_t mode);
// (x, scale, bias) -> y, mean, 1/sqrt(variance + epsilon), unbiased variance. Per channel.
Model batch_norm(Images x, double epsilon);

struct RnnShape {
  cudnnRNNMode_t cell = CUDNN_LSTM;
  int input = 0, hidden = 0, projection = 0, layers = 0, directions = 1;
  std::vector<int> lengths;
  double clip = 0;  // Of the cell state. Zero is none.
  // Where a matrix or bias begins in the weights. Negative when there is none.
  std::function<ptrdiff_t(int pseudo_layer, int id, bool bias)> offset;
  // Which vector of x and y belongs to a step of a sequence, and how many there are.
  std::function<size_t(int step, int sequence)> row;
  size_t rows = 0;

  [[nodiscard]] int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
};

// (x, hx, cx, w) -> y, hy, cy
Model rnn(const RnnShape& shape);

}  // namespace cudnnshim::reference
