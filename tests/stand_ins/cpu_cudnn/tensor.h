// Device memory, read into doubles and written from them.
#pragma once

#include <array>
#include <vector>

#include "tests/stand_ins/cpu_cudnn/calls.h"

namespace cudnnshim::cpu {

using Values = std::vector<double>;
using Dimensions = std::array<int, CUDNN_DIM_MAX>;

size_t size_of(cudnnDataType_t type);
double read_element(const void* memory, cudnnDataType_t type, size_t index);
void write_element(void* memory, cudnnDataType_t type, size_t index, double value);

// What a tensor or filter descriptor holds.
struct Layout {
  Layout(Tensor tensor);
  Layout(Filter filter);
  // Packed.
  Layout(cudnnDataType_t type, std::initializer_list<int> sizes);

  [[nodiscard]] size_t elements() const;
  // Where each element of `whole` lies here, in NCHW order. A dimension of 1 is repeated.
  [[nodiscard]] std::vector<size_t> places(const Layout& whole) const;
  [[nodiscard]] Layout packed() const;
  // A scaling factor for such data.
  [[nodiscard]] double scalar(const void* factor) const;

  cudnnDataType_t type{};
  int rank = 0;
  Dimensions sizes{};
  Dimensions strides{};
};

// A tensor that lies wholly in device memory. Null data reads as zeros, and takes no writes.
class Operand : public Layout {
 public:
  enum Presence { needed, optional };
  Operand(const Layout& layout, const void* data, Presence presence = needed);

  explicit operator bool() const { return data_ != nullptr; }

  [[nodiscard]] Values read() const { return read_as(*this); }
  [[nodiscard]] Values read_as(const Layout& whole) const;
  // With a beta of 0, what was there is not read.
  void write(const Values& values, double alpha = 1, double beta = 0) const;

 private:
  void* data_;
};

// A workspace or reserve space that is large enough.
struct Space {
  Space(void* data, size_t size, size_t needed);
  void spoil() const;

  void* data;
  size_t needed;
};

}  // namespace cudnnshim::cpu
