// What cuDNN's layers compute, in float64. Tensors are packed, in NCHW order.
#pragma once

#include "loader/cli/selftest/reference/tape.h"
#include "registry/api.h"

namespace cudnnshim::reference {

using Sizes = std::vector<int>;

// Of the dimensions from `first` on.
size_t elements(const Sizes& sizes, size_t first = 0);

// How a window slides over the dimensions after the second.
struct Sliding {
  Sizes pads, strides;
  Sizes dilations = Sizes(pads.size(), 1);

  [[nodiscard]] Sizes output(const Sizes& x, const Sizes& window) const;
};

struct ConvolutionShape {
  Sizes x, w;
  Sliding sliding;
  int groups = 1;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;

  [[nodiscard]] Sizes window() const { return {w.begin() + 2, w.end()}; }
  [[nodiscard]] Sizes y() const;
};

// Gives y, and with `dy` the gradients of x and w. It has too many terms for a tape.
Outcome convolve(const ConvolutionShape& shape, const Values& x, const Values& w, const Values& dy);
// What each tap of the window meets at each place, in no order.
Values patches(const ConvolutionShape& shape, const Values& x);

// (x) -> y
Model pooling(const Sizes& x, const Sizes& window, const Sliding& sliding, cudnnPoolingMode_t mode);
// (x) -> y
Model activation(cudnnActivationMode_t mode);
// Which element of a tensor of sizes `part` is repeated at element `index` of the `whole`.
size_t repeated_at(size_t index, const Sizes& whole, const Sizes& part);
// (x, scale, bias) -> y, mean, 1/sqrt(variance + epsilon), unbiased variance
Model batch_norm(const Sizes& x, const Sizes& statistics, double epsilon);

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
  Values dropout = {};  // A factor for each element of the first layer's output, or none.

  [[nodiscard]] int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
};

// (x, hx, cx, w) -> y, hy, cy
Model rnn(const RnnShape& shape);

}  // namespace cudnnshim::reference
