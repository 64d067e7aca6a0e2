#include "loader/cli/selftest/reference/tape.h"

#include <cmath>
#include <random>

namespace cudnnshim::reference {
namespace {

struct Node {
  size_t left = 0;
  double left_slope = 0;
  size_t right = 0;
  double right_slope = 0;
};

std::vector<Node> tape;
std::mt19937_64 generator;

Number record(double value, const Node& node) {
  Number number(value);
  number.node = tape.size();
  tape.push_back(node);
  return number;
}

}  // namespace

Number operator+(Number a, Number b) { return record(a.value + b.value, {a.node, 1, b.node, 1}); }
Number operator-(Number a, Number b) { return record(a.value - b.value, {a.node, 1, b.node, -1}); }

Number operator*(Number a, Number b) {
  return record(a.value * b.value, {a.node, b.value, b.node, a.value});
}

Number tanh(Number a) {
  const double y = std::tanh(a.value);
  return record(y, {a.node, 1 - y * y});
}

Number sigmoid(Number a) {
  const double y = 1 / (1 + std::exp(-a.value));
  return record(y, {a.node, y * (1 - y)});
}

Number inverse_root(Number a) {
  const double y = 1 / std::sqrt(a.value);
  return record(y, {a.node, -y * y * y / 2});
}

Outcome evaluate(const Model& model, const std::vector<Values>& inputs,
                 const std::vector<Values>& seeds) {
  tape.assign(1, {});
  std::vector<Numbers> variables;
  for (const Values& input : inputs) {
    Numbers& numbers = variables.emplace_back();
    for (const double value : input) numbers.push_back(record(value, {}));
  }
  const std::vector<Numbers> outputs = model(variables);

  Values slope(tape.size());
  for (size_t k = 0; k < seeds.size(); ++k) {
    for (size_t i = 0; i < seeds[k].size(); ++i) slope[outputs[k].at(i).node] += seeds[k][i];
  }
  for (size_t i = tape.size() - 1; i > 0; --i) {
    slope[tape[i].left] += slope[i] * tape[i].left_slope;
    slope[tape[i].right] += slope[i] * tape[i].right_slope;
  }

  Outcome outcome;
  for (const Numbers& output : outputs) {
    Values& values = outcome.outputs.emplace_back();
    for (const Number& number : output) values.push_back(number.value);
  }
  for (const Numbers& input : variables) {
    Values& gradient = outcome.gradients.emplace_back();
    for (const Number& number : input) gradient.push_back(slope[number.node]);
  }
  return outcome;
}

Values random_values(size_t count, double scale) {
  Values values(count);
  for (double& value : values) value = std::uniform_real_distribution(-scale, scale)(generator);
  return values;
}

void restart_random_values() { generator.seed(); }

}  // namespace cudnnshim::reference
