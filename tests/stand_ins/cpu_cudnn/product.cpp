#include "tests/stand_ins/cpu_cudnn/product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#define FOR_EACH_CPU [[gnu::target_clones("fma", "default")]]
#else
#define FOR_EACH_CPU
#endif

namespace cudnnshim::cpu {
namespace {

// A tile of sums fills twelve vector registers, and a slice of each side fits the first cache.
constexpr size_t vector_bytes = 32;
constexpr size_t tile_rows = 6;
template <class Real>
constexpr size_t tile_columns = 2 * vector_bytes / sizeof(Real);
constexpr size_t slice_depth = 256;
constexpr size_t band_rows = 16 * tile_rows;

// The columns of a matrix in strips of `width`, each row by row, with zeros to fill the last.
template <class Real>
std::vector<Real> in_strips(Matrix matrix, size_t width, Precision precision) {
  std::vector<Real> strips((matrix.columns + width - 1) / width * width * matrix.rows);
  for (size_t first = 0; first < matrix.columns; first += width) {
    const size_t count = std::min(width, matrix.columns - first);
    for (size_t row = 0; row < matrix.rows; ++row) {
      Real* out = &strips[first * matrix.rows + row * width];
      for (size_t i = 0; i < count; ++i) out[i] = static_cast<Real>(matrix(row, first + i));
    }
  }
  if constexpr (sizeof(Real) == sizeof(float)) {
    if (precision != Precision::tf32) return strips;
    constexpr uint32_t dropped = (1 << 13) - 1;
    for (float& value : strips) {
      const uint32_t rounded = (std::bit_cast<uint32_t>(value) + dropped / 2) & ~dropped;
      value = value == value ? std::bit_cast<float>(rounded) : value;
    }
  }
  return strips;
}

template <class Real>
[[gnu::always_inline]] inline void add_tile(const Real* left, const Real* right, size_t depth,
                                            Matrix sum) {
  using Vector [[gnu::vector_size(vector_bytes)]] = Real;
  constexpr size_t lanes = vector_bytes / sizeof(Real);
  Vector sums[tile_rows][2] = {};  // NOLINT(modernize-avoid-c-arrays): a template drops the size.
  for (size_t k = 0; k < depth; ++k, left += tile_rows, right += 2 * lanes) {
    Vector low;
    Vector high;
    std::memcpy(&low, right, vector_bytes);
    std::memcpy(&high, right + lanes, vector_bytes);
#pragma GCC unroll 6
    for (size_t row = 0; row < tile_rows; ++row) {
      sums[row][0] += left[row] * low;
      sums[row][1] += left[row] * high;
    }
  }
  std::array<std::array<Real, 2 * lanes>, tile_rows> tile;
#pragma GCC unroll 6
  for (size_t row = 0; row < tile_rows; ++row) {
    const Vector low = sums[row][0];
    const Vector high = sums[row][1];
    std::memcpy(tile[row].data(), &low, vector_bytes);
    std::memcpy(tile[row].data() + lanes, &high, vector_bytes);
  }
  for (size_t row = 0; row < sum.rows; ++row) {
    double* out = &sum(row, 0);
    for (size_t i = 0; i < sum.columns; ++i) out[i] += tile[row][i];
  }
}

FOR_EACH_CPU void add_tile_of(const float* left, const float* right, size_t depth, Matrix sum) {
  add_tile(left, right, depth, sum);
}

FOR_EACH_CPU void add_tile_of(const double* left, const double* right, size_t depth, Matrix sum) {
  add_tile(left, right, depth, sum);
}

template <class Real>
void multiply(Matrix left, const std::vector<Real>& right, Matrix sum, Precision precision) {
  constexpr size_t width = tile_columns<Real>;
  for (size_t top = 0; top < sum.rows; top += band_rows) {
    const size_t rows = std::min(band_rows, sum.rows - top);
    for (size_t k = 0; k < left.columns; k += slice_depth) {
      const size_t depth = std::min(slice_depth, left.columns - k);
      const Matrix block = left.some_rows(top, rows).some_columns(k, depth);
      const std::vector<Real> strips = in_strips<Real>(block.transposed(), tile_rows, precision);
      for (size_t column = 0; column < sum.columns; column += width) {
        const Matrix strip = sum.some_columns(column, std::min(width, sum.columns - column));
        for (size_t row = 0; row < rows; row += tile_rows) {
          add_tile_of(&strips[row * depth], &right[column * left.columns + k * width], depth,
                      strip.some_rows(top + row, std::min(tile_rows, rows - row)));
        }
      }
    }
  }
}

}  // namespace

Factor::Factor(Matrix right, Precision precision) : precision_(precision) {
  if (precision == Precision::float64) {
    doubles_ = in_strips<double>(right, tile_columns<double>, precision);
  } else {
    floats_ = in_strips<float>(right, tile_columns<float>, precision);
  }
}

void Factor::add_product(Matrix left, Matrix sum) const {
  if (precision_ == Precision::float64) return multiply(left, doubles_, sum, precision_);
  multiply(left, floats_, sum, precision_);
}

}  // namespace cudnnshim::cpu
