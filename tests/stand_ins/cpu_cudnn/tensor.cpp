#include "tests/stand_ins/cpu_cudnn/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/stand_ins/cpu_cudnn/driver.h"

namespace cudnnshim::cpu {
namespace {

constexpr int half_sign = 0x8000;
constexpr int half_infinity = 0x7C00;

double widened(uint16_t half) {
  const int size = half & ~half_sign;
  if (size > half_infinity) return NAN;
  const int doublings = std::max(size / 1024 - 1, 0);
  const double value =
      size == half_infinity ? INFINITY : std::ldexp(size - doublings * 1024, doublings - 24);
  return size == half ? value : -value;
}

uint16_t narrowed(double value) {
  if (std::isnan(value)) return UINT16_MAX;
  const double size = std::min(std::abs(value), 65536.0);
  const int doublings = std::max(std::ilogb(size), -14) + 14;
  const long bits = doublings * 1024 + std::lrint(std::ldexp(size, 24 - doublings));
  return static_cast<uint16_t>(bits + (std::signbit(value) ? half_sign : 0));
}

}  // namespace

size_t size_of(cudnnDataType_t type) {
  require(type <= CUDNN_DATA_HALF, "it has only half, float and double",
          CUDNN_STATUS_NOT_SUPPORTED);
  return type == CUDNN_DATA_HALF ? 2 : type == CUDNN_DATA_FLOAT ? 4 : 8;
}

double read_element(const void* memory, cudnnDataType_t type, size_t index) {
  if (type == CUDNN_DATA_FLOAT) return static_cast<const float*>(memory)[index];
  if (type == CUDNN_DATA_DOUBLE) return static_cast<const double*>(memory)[index];
  return widened(static_cast<const uint16_t*>(memory)[index]);
}

void write_element(void* memory, cudnnDataType_t type, size_t index, double value) {
  if (type == CUDNN_DATA_FLOAT) static_cast<float*>(memory)[index] = static_cast<float>(value);
  if (type == CUDNN_DATA_DOUBLE) static_cast<double*>(memory)[index] = value;
  if (type == CUDNN_DATA_HALF) static_cast<uint16_t*>(memory)[index] = narrowed(value);
}

Layout::Layout(Tensor tensor) {
  real<fn::cudnnGetTensorNdDescriptor>(tensor, CUDNN_DIM_MAX, &type, &rank, sizes.data(),
                                       strides.data());
}

Layout::Layout(Filter filter) {
  cudnnTensorFormat_t format{};
  real<fn::cudnnGetFilterNdDescriptor>(filter, CUDNN_DIM_MAX, &type, &format, &rank, sizes.data());
  strides = packed().strides;
  if (format != CUDNN_TENSOR_NHWC) return;
  strides[1] = 1;
  for (int i = 2; i < rank; ++i) strides[i] *= sizes[1];
}

Layout::Layout(cudnnDataType_t type, std::initializer_list<int> sizes) : type(type) {
  for (const int size : sizes) this->sizes[rank++] = size;
  strides = packed().strides;
}

size_t Layout::elements() const {
  size_t count = 1;
  for (int i = 0; i < rank; ++i) count *= sizes[i];
  return count;
}

std::vector<size_t> Layout::places(const Layout& whole) const {
  std::vector<size_t> all(whole.elements());
  size_t known = 1;
  for (int i = rank - 1; i >= 0; --i) {
    const size_t stride = sizes[i] == 1 ? 0 : strides[i];
    for (size_t k = known; k < known * whole.sizes[i]; ++k) all[k] = all[k - known] + stride;
    known *= whole.sizes[i];
  }
  return all;
}

Layout Layout::packed() const {
  Layout result = *this;
  for (int i = rank - 1, stride = 1; i >= 0; stride *= sizes[i--]) result.strides[i] = stride;
  return result;
}

double Layout::scalar(const void* factor) const {
  require(factor != nullptr, "a scaling factor is null");
  return read_element(factor, type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT, 0);
}

Operand::Operand(const Layout& layout, const void* data, Presence presence)
    : Layout(layout), data_(const_cast<void*>(data)) {
  if (data == nullptr && presence == optional) return;
  size_t extent = 1;
  for (int i = 0; i < rank; ++i) extent += size_t{1} * (sizes[i] - 1) * strides[i];
  require(is_device_memory(data, extent * size_of(type)), "a tensor is not in device memory");
}

Values Operand::read_as(const Layout& whole) const {
  Values values(whole.elements());
  if (data_ == nullptr) return values;
  size_t i = 0;
  for (const size_t place : places(whole)) values[i++] = read_element(data_, type, place);
  return values;
}

void Operand::write(const Values& values, double alpha, double beta) const {
  if (data_ == nullptr) return;
  size_t i = 0;
  for (const size_t place : places(*this)) {
    const double kept = beta == 0 ? 0 : beta * read_element(data_, type, place);
    write_element(data_, type, place, alpha * values[i++] + kept);
  }
}

Space::Space(void* data, size_t size, size_t needed) : data(data), needed(needed) {
  require(size >= needed, "it was given less space than it asked for");
  require(size == 0 || is_device_memory(data, size), "a space is smaller than it is said to be");
}

void Space::spoil() const {
  if (needed != 0) std::memset(data, garbage, needed);
}

}  // namespace cudnnshim::cpu
