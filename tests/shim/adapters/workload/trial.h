// One seeded problem, given to a library that has a GPU. It prints a line after each call, so a
// driver that logs into the same output shows what the call did.
#pragma once

#include <iostream>
#include <random>

#include "tests/support/cudnn.h"

namespace cudnnshim::test {

// The same on every library, so that launches can be compared by their arguments.
struct Device {
  static constexpr size_t buffer_size = size_t{1} << 28;
  static constexpr size_t largest_space = size_t{1} << 31;

  [[nodiscard]] void* buffer(int index) const { return memory + index * buffer_size; }
  [[nodiscard]] void* workspace() const { return buffer(16); }
  [[nodiscard]] void* reserve() const { return buffer(24); }
  [[nodiscard]] void* dropout_states() const { return buffer(32); }

  cudnnHandle_t handle;
  char* memory;
};

class Trial : public Device {
 public:
  Trial(Cudnn& library, const Device& device, int first_level, unsigned seed)
      : Device(device), cudnn(library), written_for(first_level), generator_(seed) {}

  template <class Value = int>
  Value pick(std::initializer_list<std::type_identity_t<Value>> values) {
    return values.begin()[generator_() % values.size()];
  }

  // The first value, for a program from before the level that brought the choice.
  template <class Value = int>
  Value pick_since(int level, std::initializer_list<std::type_identity_t<Value>> values) {
    const auto picked = pick<Value>(values);
    return written_for >= level ? picked : *values.begin();
  }

  // Whether this is the cuDNN 9 code that a person would write in the place of older calls.
  [[nodiscard]] bool is_ported() const { return cudnn.level > written_for; }

  // Such a person forbids TF32, which there was none of before cuDNN 8.
  [[nodiscard]] cudnnMathType_t math_for(cudnnMathType_t math, cudnnDataType_t type) const {
    const bool permits_tf32 =
        type == CUDNN_DATA_FLOAT && math != CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
    return is_ported() && written_for <= 7 && permits_tf32 ? CUDNN_FMA_MATH : math;
  }

  template <class Value>
  Value fact(const char* name, Value value) {
    facts_ += std::string(" ") + name + '=' + std::to_string(value);
    return value;
  }

  // Names the problem that the next calls belong to.
  void announce() const { std::cout << "problem" << facts_ << std::endl; }

  static bool report(const std::string& call, Status status) {
    std::cout << "call " << call << ' ' << status << std::endl;
    return status == CUDNN_STATUS_SUCCESS;
  }

  static bool report(const std::string& call, int variant, Status status) {
    return report(call + ':' + std::to_string(variant), status);
  }

  // Packed in that format, with `gap` unused elements after each image.
  Tensor tensor(const Sizes& sizes, cudnnDataType_t type, cudnnTensorFormat_t format, int gap = 0);
  cudnnActivationDescriptor_t activation(cudnnActivationMode_t mode);
  cudnnDropoutDescriptor_t dropout(float share);

  Cudnn& cudnn;
  const int written_for;

 private:
  std::mt19937 generator_;
  std::string facts_;
};

Sizes packed_strides(const Sizes& sizes, cudnnTensorFormat_t format);

// Scaling factors for data of a type.
const void* one(cudnnDataType_t type);
const void* zero();

void convolutions(Trial& t);
void graph_convolutions(Trial& t);
void layers(Trial& t);
void recurrent_networks(Trial& t);
void sequence_layers(Trial& t);

}  // namespace cudnnshim::test
