// The legacy RNN API with ragged batches, forward and backward.
#include <algorithm>
#include <numeric>
#include <optional>

#include "loader/cli/selftest/checks/device.h"

namespace cudnnshim::test {
namespace {

struct Options {
  cudnnRNNMode_t cell = CUDNN_LSTM;
  cudnnDirectionMode_t direction = CUDNN_BIDIRECTIONAL;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int projection = 32;
  cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS;
  double clip = 0;
  cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD;
  Sizes lengths{5, 3, 3, 1};
  std::optional<cudnnRNNDataLayout_t> layout = {};  // Set for the Ex calls.
};

class Network {
 public:
  Network(int level, Options options) : cudnn(Cudnn::at(level)), o(std::move(options)) {
    configure();
    for (int t = 0; t < steps; ++t) {
      const int rows = o.layout ? batch : running(t);
      x_steps.push_back(cudnn.tensor({rows, input, 1}, o.type));
      y_steps.push_back(cudnn.tensor({rows, directions * o.projection, 1}, o.type));
    }
    size_t bytes = 0;
    OK(cudnn.cudnnGetRNNParamsSize(handle, rnn, x_steps[0], &bytes, o.type));
    weight_count = bytes / size_of(o.type);
    wd = cudnn.filter({static_cast<int>(weight_count), 1, 1}, o.type);
    OK(cudnn.cudnnGetRNNWorkspaceSize(handle, rnn, steps, x_steps.data(), &work_size));
    OK(cudnn.cudnnGetRNNTrainingReserveSize(handle, rnn, steps, x_steps.data(), &reserve_size));
  }

  void check() {
    const size_t rows = is_padded() ? size_t{1} * steps * batch : row(steps, 0);
    const size_t states = size_t{1} * layers * directions * batch;
    const Buffer x(sequence_values(rows, input), o.type);
    const Buffer dy(sequence_values(rows, directions * o.projection), o.type);
    const Buffer hx(random_values(states * o.projection), o.type);
    const Buffer dhy(random_values(states * o.projection), o.type);
    const Buffer cx(random_values(states * hidden), o.type);
    const Buffer dcy(random_values(states * hidden), o.type);
    const Buffer w(random_values(weight_count, 0.25), o.type);
    const reference::RnnShape shape{
        o.cell,
        input,
        hidden,
        o.projection,
        layers,
        directions,
        o.lengths,
        o.clip,
        [&](int layer, int id, bool bias) { return offset(w, layer, id, bias); },
        [&](int t, int b) { return row(t, b); },
        rows};
    const auto expected =
        evaluate(reference::rnn(shape), {x.values(), hx.values(), cx.values(), w.values()},
                 {dy.values(), dhy.values(), dcy.values()});
    // Level 8 has TF32 by default, as the real library does.
    const double limit = cudnn.level == 8 && o.type == CUDNN_DATA_FLOAT ? 500 : 1;

    const Buffer work(work_size);
    const Buffer reserve(reserve_size);
    const Buffer y(expected.outputs[0].size(), o.type);
    for (const bool training : {false, true}) {
      const Buffer hy(states * o.projection, o.type);
      const Buffer cy(states * hidden, o.type);
      forward(x, hx, cx, w, y, hy, cy, work, training ? static_cast<void*>(reserve) : nullptr);
      CHECK(y.error(expected.outputs[0]) < limit);
      CHECK(hy.error(expected.outputs[1]) < limit);
      if (o.cell == CUDNN_LSTM) CHECK(cy.error(expected.outputs[2]) < limit);
    }
    // cuDNN does not say how a gradient passes a clipped cell.
    if (o.clip > 0) return;

    const Buffer dx(Values(rows * input), o.type);
    const Buffer dhx(states * o.projection, o.type);
    const Buffer dcx(states * hidden, o.type);
    const Buffer dw(Values(weight_count, 1), o.type);
    if (o.layout) {
      OK(cudnn.cudnnRNNBackwardDataEx(handle, rnn, yd, y, yd, dy, nullptr, nullptr, hd, dhy, cd,
                                      dcy, wd, w, hd, hx, cd, cx, xd, dx, hd, dhx, cd, dcx, nullptr,
                                      nullptr, work, work_size, reserve, reserve_size));
      OK(cudnn.cudnnRNNBackwardWeightsEx(handle, rnn, xd, x, hd, hx, yd, y, work, work_size, wd, dw,
                                         reserve, reserve_size));
    } else {
      OK(cudnn.cudnnRNNBackwardData(handle, rnn, steps, y_steps.data(), y, y_steps.data(), dy, hd,
                                    dhy, cd, dcy, wd, w, hd, hx, cd, cx, x_steps.data(), dx, hd,
                                    dhx, cd, dcx, work, work_size, reserve, reserve_size));
      OK(cudnn.cudnnRNNBackwardWeights(handle, rnn, steps, x_steps.data(), x, hd, hx,
                                       y_steps.data(), y, work, work_size, wd, dw, reserve,
                                       reserve_size));
    }
    Values accumulated = expected.gradients[3];
    for (double& value : accumulated) value += 1;
    CHECK(dx.error(expected.gradients[0]) < limit);
    CHECK(dhx.error(expected.gradients[1]) < limit);
    if (o.cell == CUDNN_LSTM) CHECK(dcx.error(expected.gradients[2]) < limit);
    CHECK(dw.error(accumulated) < limit);
  }

  void check_search() {
    const Buffer x(random_values(row(steps, 0) * input), o.type);
    const Buffer w(random_values(weight_count), o.type);
    const Buffer y(row(steps, 0) * directions * o.projection, o.type);
    cudnnAlgorithmPerformance_t result = nullptr;
    int count = 0;
    OK(cudnn.cudnnCreateAlgorithmPerformance(&result, 1));
    OK(cudnn.cudnnFindRNNForwardInferenceAlgorithmEx(
        handle, rnn, steps, x_steps.data(), x, hd, nullptr, cd, nullptr, wd, w, y_steps.data(), y,
        hd, nullptr, cd, nullptr, 1, 1, &count, &result, Buffer(work_size), work_size));
    cudnnAlgorithmDescriptor_t algorithm = nullptr;
    Status status{};
    float time = 0;
    size_t memory = 0;
    OK(cudnn.cudnnGetAlgorithmPerformance(result, &algorithm, &status, &time, &memory));
    CHECK((count == 1 && status == CUDNN_STATUS_SUCCESS && time > 0));
    OK(cudnn.cudnnSetRNNAlgorithmDescriptor(handle, rnn, algorithm));
  }

 private:
  static constexpr int input = 24;
  static constexpr int hidden = 32;
  static constexpr int layers = 2;

  void configure() {
    auto* dropout = Cudnn::create<cudnnDropoutDescriptor_t>(cudnn.cudnnCreateDropoutDescriptor);
    OK(cudnn.cudnnSetDropoutDescriptor(dropout, handle, 0, nullptr, 0, 0));
    const auto precision = cudnn.level <= 6 ? o.type : wide(o.type);
    rnn = cudnn.rnn(handle, hidden, layers, o.cell, o.direction, precision, dropout, o.algo);
    if (o.projection != hidden) OK(cudnn.cudnnSetRNNProjectionLayers(handle, rnn, o.projection, 0));
    if (o.bias != CUDNN_RNN_DOUBLE_BIAS) OK(cudnn.cudnnSetRNNBiasMode(rnn, o.bias));
    if (is_padded()) OK(cudnn.cudnnSetRNNPaddingMode(rnn, CUDNN_RNN_PADDED_IO_ENABLED));
    if (o.clip > 0) {
      OK(cudnn.cudnnRNNSetClip(handle, rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN, -o.clip,
                               o.clip));
    }
    if (o.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC) {
      cudnnPersistentRNNPlan_t plan = nullptr;
      OK(cudnn.cudnnCreatePersistentRNNPlan(rnn, batch, o.type, &plan));
      OK(cudnn.cudnnSetPersistentRNNPlan(rnn, plan));
    }
    if (o.layout) {
      xd = data(*o.layout, input);
      yd = data(*o.layout, directions * o.projection);
    }
  }

  cudnnRNNDataDescriptor_t data(cudnnRNNDataLayout_t layout, int width) {
    auto* made = Cudnn::create<cudnnRNNDataDescriptor_t>(cudnn.cudnnCreateRNNDataDescriptor);
    double fill = 0;
    OK(cudnn.cudnnSetRNNDataDescriptor(made, o.type, layout, steps, batch, width, o.lengths.data(),
                                       &fill));
    return made;
  }

  void forward(void* x, void* hx, void* cx, void* w, void* y, void* hy, void* cy, void* work,
               void* reserve) {
    const auto plain = [&](const auto& call, auto... rest) {
      return call(handle, rnn, steps, x_steps.data(), x, hd, hx, cd, cx, wd, w, y_steps.data(), y,
                  hd, hy, cd, cy, work, work_size, rest...);
    };
    const auto ex = [&](const auto& call, auto... rest) {
      return call(handle, rnn, xd, x, hd, hx, cd, cx, wd, w, yd, y, hd, hy, cd, cy, nullptr,
                  nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, work, work_size,
                  rest...);
    };
    if (reserve == nullptr) {
      OK(o.layout ? ex(cudnn.cudnnRNNForwardInferenceEx) : plain(cudnn.cudnnRNNForwardInference));
    } else {
      OK(o.layout ? ex(cudnn.cudnnRNNForwardTrainingEx, reserve, reserve_size)
                  : plain(cudnn.cudnnRNNForwardTraining, reserve, reserve_size));
    }
  }

  ptrdiff_t offset(void* w, int layer, int id, bool bias) {
    void* address = nullptr;
    OK(bias ? cudnn.cudnnGetRNNLinLayerBiasParams(handle, rnn, layer, x_steps[0], wd, w, id, part,
                                                  &address)
            : cudnn.cudnnGetRNNLinLayerMatrixParams(handle, rnn, layer, x_steps[0], wd, w, id, part,
                                                    &address));
    if (address == nullptr) return -1;
    const ptrdiff_t bytes = static_cast<char*>(address) - static_cast<char*>(w);
    return bytes / static_cast<ptrdiff_t>(size_of(o.type));
  }

  [[nodiscard]] bool is_padded() const {
    return o.layout && *o.layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  }

  [[nodiscard]] int running(int step) const {
    return static_cast<int>(std::ranges::count_if(o.lengths, [&](int n) { return n > step; }));
  }

  [[nodiscard]] size_t row(int step, int sequence) const {
    if (o.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) return sequence * steps + step;
    int before = 0;
    for (int t = 0; t < step; ++t) before += is_padded() ? batch : running(t);
    return before + sequence;
  }

  // Random, with zeros in the padding.
  [[nodiscard]] Values sequence_values(size_t rows, int width) const {
    Values values(rows * width);
    for (int b = 0; b < batch; ++b) {
      for (int t = 0; t < o.lengths[b]; ++t) {
        std::ranges::copy(random_values(width), &values[row(t, b) * width]);
      }
    }
    return values;
  }

  Cudnn& cudnn;
  Options o;
  cudnnHandle_t handle = handle_of(cudnn);
  int batch = static_cast<int>(o.lengths.size());
  int steps = std::ranges::max(o.lengths);
  int directions = o.direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
  // With trailing ones, as PyTorch passes them.
  Tensor hd = cudnn.tensor({layers * directions, batch, o.projection, 1, 1}, o.type);
  Tensor cd = cudnn.tensor({layers * directions, batch, hidden}, o.type);
  Filter part = cudnn.filter({1, 1, 1});
  Rnn rnn = nullptr;
  Filter wd = nullptr;
  cudnnRNNDataDescriptor_t xd = nullptr, yd = nullptr;
  std::vector<Tensor> x_steps, y_steps;
  size_t weight_count = 0, work_size = 0, reserve_size = 0;
};

TEST_CASE("rnn: every cell, direction and type") {
  for (int level = 5; level <= 8; ++level) {
    for (const auto cell : {CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU}) {
      for (const auto direction : {CUDNN_UNIDIRECTIONAL, CUDNN_BIDIRECTIONAL}) {
        for (const auto type : {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF}) {
          // Rounding can move a ReLU across its kink, and then its gradient is simply another.
          const bool rounds = type == CUDNN_DATA_HALF || (type == CUDNN_DATA_FLOAT && level == 8);
          if (cell == CUDNN_RNN_RELU && rounds) continue;
          INFO("level ", level, ", cell ", cell, ", direction ", direction, ", type ", type);
          Network(level, {.cell = cell, .direction = direction, .type = type}).check();
        }
      }
    }
  }
}

TEST_CASE("rnn: projection, clipping and bias modes") {
  for (const int level : {7, 8}) {
    CAPTURE(level);
    Network(level, {.projection = 16}).check();
    Network(level, {.clip = 0.25}).check();
    for (const auto bias :
         {CUDNN_RNN_NO_BIAS, CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_RNN_SINGLE_REC_BIAS}) {
      CAPTURE(bias);
      Network(level, {.cell = CUDNN_GRU, .bias = bias}).check();
    }
  }
}

TEST_CASE("rnn: the Ex calls in every layout") {
  for (const int level : {7, 8}) {
    CAPTURE(level);
    Network(level, {.layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED}).check();
    for (const auto layout :
         {CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED}) {
      CAPTURE(layout);
      Network(level, {.lengths = {2, 5, 1, 3}, .layout = layout}).check();
    }
  }
}

TEST_CASE("rnn: persistent algorithms") {
  for (const int level : {6, 7, 8}) {
    for (const auto algo : {CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_RNN_ALGO_PERSIST_DYNAMIC}) {
      INFO("level ", level, ", algorithm ", algo);
      Network(level, {.direction = CUDNN_UNIDIRECTIONAL, .algo = algo, .lengths = {4, 4}}).check();
    }
  }
}

TEST_CASE("rnn: the algorithm that the search finds works") {
  for (const int level : {7, 8}) {
    Network network(level, {});
    network.check_search();
    network.check();
  }
}

}  // namespace
}  // namespace cudnnshim::test
