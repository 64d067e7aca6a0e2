// The selftest is only as good as its reference.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "loader/cli/selftest/reference/layers.h"

namespace cudnnshim::reference {
namespace {

void check_gradients(const Model& model, const std::vector<size_t>& sizes) {
  std::vector<Values> inputs;
  std::vector<Values> seeds;
  inputs.reserve(sizes.size());
  for (const size_t size : sizes) inputs.push_back(random_values(size));
  for (const Values& output : evaluate(model, inputs, {}).outputs) {
    seeds.push_back(random_values(output.size()));
  }
  const auto loss_with = [&](size_t k, size_t i, double change) {
    std::vector<Values> changed = inputs;
    changed[k][i] += change;
    const std::vector<Values> outputs = evaluate(model, changed, {}).outputs;
    double loss = 0;
    for (size_t o = 0; o < outputs.size(); ++o) {
      loss = std::inner_product(outputs[o].begin(), outputs[o].end(), seeds[o].begin(), loss);
    }
    return loss;
  };
  const std::vector<Values> gradients = evaluate(model, inputs, seeds).gradients;
  constexpr double step = 1e-6;
  for (size_t k = 0; k < inputs.size(); ++k) {
    for (size_t i = 0; i < inputs[k].size(); ++i) {
      const double slope = (loss_with(k, i, step) - loss_with(k, i, -step)) / (2 * step);
      REQUIRE(gradients[k][i] == doctest::Approx(slope).epsilon(1e-6));
    }
  }
}

// Each id has room for a matrix of 3x6 and a bias of 3.
RnnShape small_rnn(cudnnRNNMode_t cell, int projection) {
  return {cell,
          2,
          3,
          projection,
          2,
          2,
          {3, 1},
          0,
          [](int layer, int id, bool bias) { return ((layer * 10 + id) * 21 + (bias ? 18 : 0)); },
          [](int step, int sequence) { return step * 2 + sequence; },
          6};
}

TEST_CASE("gradients agree with finite differences") {
  const Sizes x{2, 2, 3, 4};
  for (const auto mode : {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING}) {
    check_gradients(pooling(x, {2, 3}, {{0, 1}, {1, 2}}, mode), {elements(x)});
  }
  check_gradients(batch_norm(x, {1, 2, 1, 1}, 1e-3), {elements(x), 2, 2});
  for (const auto mode : {CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_TANH, CUDNN_ACTIVATION_SIGMOID}) {
    check_gradients(activation(mode), {9});
  }
  for (const auto cell : {CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU}) {
    check_gradients(rnn(small_rnn(cell, 3)), {12, 24, 24, 840});
  }
  check_gradients(rnn(small_rnn(CUDNN_LSTM, 2)), {12, 16, 24, 840});
}

// y is linear in x and in w, so x.dx and w.dw are both y.dy, whatever x and w are.
TEST_CASE("a convolution's gradients agree with its output") {
  const ConvolutionShape shape{
      {2, 4, 5, 7}, {6, 2, 2, 3}, {{1, 2}, {2, 1}, {1, 2}}, 2, CUDNN_CONVOLUTION};
  const Values x = random_values(elements(shape.x)), w = random_values(elements(shape.w));
  const Values dy = random_values(elements(shape.y()));
  const Outcome outcome = convolve(shape, x, w, dy);
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  CHECK(dot(x, outcome.gradients[0]) == doctest::Approx(dot(dy, outcome.outputs[0])));
  CHECK(dot(w, outcome.gradients[1]) == doctest::Approx(dot(dy, outcome.outputs[0])));
}

TEST_CASE("outputs agree with sums worked out on paper") {
  const Values image{1, 2, 3, 4};
  const Sizes square{1, 1, 2, 2};
  const auto convolved = [&](const ConvolutionShape& shape) {
    return convolve(shape, image, {1, 10, 100, 1000}, {}).outputs[0];
  };
  CHECK(convolved({square, square, {{1, 1}, {2, 2}}}) == Values{1000, 200, 30, 4});
  CHECK(convolved({square, square, {{1, 1}, {2, 2}}, 1, CUDNN_CONVOLUTION}) ==
        Values{1, 20, 300, 4000});
  CHECK(convolved({square, square, {{0, 1}, {1, 1}, {1, 2}}}) == Values{4020, 301});
  CHECK(convolved({{1, 2, 1, 2}, {2, 1, 1, 2}, {{0, 0}, {1, 1}}, 2}) == Values{21, 4300});

  const auto pooled = [&](cudnnPoolingMode_t mode) {
    return evaluate(pooling(square, {2, 2}, {{0, 1}, {2, 2}}, mode), {image}, {}).outputs[0];
  };
  CHECK(pooled(CUDNN_POOLING_MAX) == Values{3, 4});
  CHECK(pooled(CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING) == Values{1, 1.5});
  CHECK(pooled(CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING) == Values{2, 3});

  const auto normalised =
      evaluate(batch_norm(square, {1, 1, 1, 1}, 2.75), {image, {4}, {1}}, {}).outputs;
  CHECK(normalised[0] == Values{-2, 0, 2, 4});
  CHECK(normalised[2] == Values{0.5});

  // One unit and one step. Each weight is its id over ten, and there is no bias.
  RnnShape unit{CUDNN_LSTM,
                1,
                1,
                1,
                1,
                1,
                {1},
                0,
                [](int, int id, bool bias) { return bias ? -1 : id; },
                [](int, int) { return 0; },
                1};
  const std::vector<Values> inputs{{1}, {2}, {3}, {0, .1, .2, .3, .4, .5, .6, .7}};
  const auto gate = [](double sum) { return 1 / (1 + std::exp(-sum)); };
  CHECK(evaluate(rnn(unit), inputs, {}).outputs[0][0] ==
        doctest::Approx(gate(1.7) * std::tanh(gate(1.1) * 3 + gate(0.8) * std::tanh(1.4))));
  unit.cell = CUDNN_GRU;
  CHECK(evaluate(rnn(unit), inputs, {}).outputs[0][0] ==
        doctest::Approx((1 - gate(0.9)) * std::tanh(0.2 + gate(0.6)) + gate(0.9) * 2));
}

}  // namespace
}  // namespace cudnnshim::reference
