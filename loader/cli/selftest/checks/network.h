// An RNN's descriptors and calls, in any of the forms that a level has.
#pragma once

#include "loader/cli/selftest/checks/suite.h"

namespace cudnnshim::selftest {

enum class RnnCalls {
  steps,     // A tensor for each step.
  searches,  // The same, through cudnnFindRNN*.
  ex,
  v8,  // All that level 9 has.
};

enum class RnnPass { inference, training, backward_data, backward_weights };
inline constexpr std::array rnn_passes{RnnPass::inference, RnnPass::training,
                                       RnnPass::backward_data, RnnPass::backward_weights};

struct NetworkOptions {
  cudnnRNNMode_t cell = CUDNN_LSTM;
  int directions = 2;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int input = 12, hidden = 16, projection = hidden;
  cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS;
  double clip = 0;
  float dropout = 0;
  cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD;
  bool has_plan = algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
  Sizes lengths{5, 3, 3, 1};
  RnnCalls calls = RnnCalls::steps;
  cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  std::string setter = {};    // The level's usual one if empty.
  bool permits_tf32 = false;  // From level 8 on.
};

// Device memory. States and their gradients may be null.
struct RnnMemory {
  void *x, *hx, *cx, *w, *y, *hy, *cy, *dy, *dhy, *dcy, *dx, *dhx, *dcx, *dw, *work, *reserve;
};

class Network {
 public:
  static constexpr int layers = 2;

  Network(Cudnn& cudnn, NetworkOptions options);

  // Again after a change of algorithm.
  void ask_for_spaces();
  void run(RnnPass pass, const RnnMemory& memory);
  [[nodiscard]] std::string function_for(RnnPass pass) const;

  // It refers to this object.
  [[nodiscard]] reference::RnnShape shape() const;
  [[nodiscard]] size_t x_count() const { return rows() * options.input; }
  [[nodiscard]] size_t y_count() const { return rows() * options.directions * options.projection; }
  [[nodiscard]] size_t hidden_count() const { return states() * options.projection; }
  [[nodiscard]] size_t cell_count() const { return states() * options.hidden; }
  [[nodiscard]] Values with_zero_padding(const Values& sequences) const;
  [[nodiscard]] double limit() const { return limit_for(options.type, cudnn_.level, math_); }

  NetworkOptions options;
  cudnnRNNDescriptor_t descriptor = nullptr;
  size_t weight_count = 0, work_size = 0, reserve_size = 0;
  // The best result of the last search.
  cudnnAlgorithmDescriptor_t found_algorithm = nullptr;

 private:
  void describe_network();
  void set_legacy(cudnnDropoutDescriptor_t dropout);
  void describe_data();
  void locate_weights();
  template <class... Search>
  void run_steps(RnnPass pass, const RnnMemory& m, Search... search);
  void run_search(RnnPass pass, const RnnMemory& m);
  void run_ex(RnnPass pass, const RnnMemory& m);
  void run_v8(RnnPass pass, const RnnMemory& m);

  [[nodiscard]] bool is_padded() const {
    return options.layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  }
  [[nodiscard]] cudnnDirectionMode_t direction() const {
    return options.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL;
  }
  [[nodiscard]] int running(int step) const;
  [[nodiscard]] size_t row(int step, int sequence) const;
  [[nodiscard]] size_t rows() const;
  [[nodiscard]] size_t states() const { return size_t{layers} * options.directions * batch_; }

  Cudnn& cudnn_;
  int batch_, steps_;
  cudnnMathType_t math_;
  Buffer dropout_states_, device_lengths_;
  Tensor h_ = nullptr, c_ = nullptr;
  Filter w_ = nullptr;
  cudnnRNNDataDescriptor_t x_ = nullptr, y_ = nullptr;
  std::vector<Tensor> x_steps_, y_steps_;
  std::vector<ptrdiff_t> offsets_;
};

}  // namespace cudnnshim::selftest
