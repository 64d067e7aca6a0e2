// Float64 arithmetic that records itself, so that a model written once also gives its gradients.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace cudnnshim::reference {

struct Number {
  Number(double constant = 0) : value(constant) {}

  double value;
  size_t node = 0;  // Its place on the tape. Constants share place 0.
};

Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
Number tanh(Number a);
Number sigmoid(Number a);
Number inverse_root(Number a);
inline Number larger(Number a, Number b) { return a.value >= b.value ? a : b; }
inline Number smaller(Number a, Number b) { return a.value <= b.value ? a : b; }

using Numbers = std::vector<Number>;
using Values = std::vector<double>;
using Model = std::function<std::vector<Numbers>(const std::vector<Numbers>&)>;

struct Outcome {
  std::vector<Values> outputs;
  std::vector<Values> gradients;  // One for each input.
};

// `seeds` are the gradients of the first outputs.
Outcome evaluate(const Model& model, const std::vector<Values>& inputs,
                 const std::vector<Values>& seeds);

// Seeded, in [-scale, scale].
Values random_values(size_t count, double scale = 1);
void restart_random_values();

}  // namespace cudnnshim::reference
