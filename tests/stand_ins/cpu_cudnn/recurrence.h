// The arithmetic of an RNN, with gradients worked out by hand.
#pragma once

#include <cmath>
#include <optional>

#include "tests/stand_ins/cpu_cudnn/product.h"
#include "tests/stand_ins/cpu_cudnn/tensor.h"

namespace cudnnshim::cpu {

// Where the weights of one direction of one layer begin, in elements. The gates lie in a row.
struct WeightPlaces {
  size_t input = 0, recurrent = 0;
  std::optional<size_t> input_bias, recurrent_bias, projection;
};

// Hidden and cell states, or their gradients: a row for each direction, layer and sequence.
struct States {
  Values hidden, cell;
};

// Sequences have a row for each step of each sequence that is still running, step after step.
struct Network {
  cudnnRNNMode_t cell{};
  Precision precision{};
  size_t input = 0, hidden = 0, projection = 0, layers = 0, directions = 1;
  double clip_low = -HUGE_VAL, clip_high = HUGE_VAL;
  double dropout = 0;
  uint64_t* generator = nullptr;
  std::vector<WeightPlaces> places;

  size_t batch = 0;
  std::vector<size_t> sequence_of_row;
  std::vector<size_t> first_row_of_step;  // And the number of rows, at the end.

  [[nodiscard]] size_t gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  [[nodiscard]] size_t rows() const { return sequence_of_row.size(); }
  // How many doubles the passes hand on to each other. They keep no copy of an argument there.
  [[nodiscard]] size_t reserve_elements() const;

  // Returns y, and leaves the last states in `states`.
  Values forward(Values x, Values w, States& states, double* reserve) const;
  // Returns dx, and leaves the first states' gradients in `slopes`. It uses up the reserve, so
  // that only backward_weights can follow.
  Values backward_data(Values y, Values dy, Values w, States first, States& slopes,
                       double* reserve) const;
  void backward_weights(Values x, Values y, Values hx, Values& dw, double* reserve) const;
};

}  // namespace cudnnshim::cpu
