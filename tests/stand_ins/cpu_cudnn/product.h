// Matrix products, in the precision that a GPU would use.
#pragma once

#include <cstddef>
#include <vector>

#include "registry/api.h"

namespace cudnnshim::cpu {

enum class Precision { tf32, float32, float64 };

// TF32 wherever cuDNN permits it, though a GPU uses it only for some shapes.
inline Precision precision_of(cudnnDataType_t data, cudnnMathType_t math) {
  if (data == CUDNN_DATA_DOUBLE) return Precision::float64;
  return data == CUDNN_DATA_FLOAT && math != CUDNN_FMA_MATH ? Precision::tf32 : Precision::float32;
}

// A view of doubles.
struct Matrix {
  double* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t down = columns;
  size_t across = 1;

  double& operator()(size_t row, size_t column) const { return data[row * down + column * across]; }
  [[nodiscard]] Matrix transposed() const { return {data, columns, rows, across, down}; }
  [[nodiscard]] Matrix some_rows(size_t first, size_t count) const {
    return {data + first * down, count, columns, down, across};
  }
  [[nodiscard]] Matrix some_columns(size_t first, size_t count) const {
    return {data + first * across, rows, count, down, across};
  }
};

// The right side of a product, rounded and laid out once for many uses.
class Factor {
 public:
  Factor(Matrix right, Precision precision);

  // sum += left x this. The rows of `sum` are contiguous.
  void add_product(Matrix left, Matrix sum) const;

 private:
  Precision precision_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

}  // namespace cudnnshim::cpu
