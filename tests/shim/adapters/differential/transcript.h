// Seeded random host-side calls, valid and invalid, with what a library answers to each.
#pragma once

#include <iostream>
#include <random>

#include "tests/support/cudnn.h"

namespace cudnnshim::test {

class Transcript {
 public:
  Transcript(Cudnn& library, unsigned seed) : cudnn(library), generator_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(generator_() % (high - low + 1)); }

  // Now and then just outside the range.
  template <class Value = int>
  Value mostly(int low, int high) {
    const int roll = between(0, 29);
    const int inside = between(low, high);
    return static_cast<Value>(roll == 0 ? low - 1 : roll == 1 ? high + 1 : inside);
  }

  // Prints "what inputs -> status", and is true on success.
  template <class... Inputs>
  static bool call(const char* what, Status status, const Inputs&... inputs) {
    std::cout << '\n' << what;
    show(inputs...);
    std::cout << " -> " << status;
    return status == CUDNN_STATUS_SUCCESS;
  }

  template <class... Values>
  static void show(const Values&... values) {
    (print(values), ...);
  }

  void show_filter(Filter filter);

  Cudnn& cudnn;

 private:
  static void print(const Sizes& values) {
    for (const int value : values) print(value);
  }

  template <class Value>
  static void print(const Value& value) {
    std::cout << ' ' << value;
  }

  std::mt19937 generator_;
};

void descriptor_calls(Transcript& t);
void diagnostic_calls(Transcript& t);
void algorithm_object_calls(Transcript& t);
void rnn_option_calls(Transcript& t);
void every_rnn_layout(Transcript& t);

}  // namespace cudnnshim::test
