#include "loader/cli/selftest/checks/device.h"

#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>

namespace cudnnshim::selftest {
namespace {

// Truncates, and flushes what is too small for a normal number.
uint16_t to_half(double value) {
  int exponent = 0;
  const double fraction = std::frexp(std::abs(value), &exponent);
  if (value == 0 || exponent < -13) return 0;
  const int bits = (exponent + 14) * 1024 + static_cast<int>(fraction * 2048) - 1024;
  return static_cast<uint16_t>(bits + (value < 0 ? 0x8000 : 0));
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? NAN
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >= 0x8000 ? -size : size;
}

// Truncates.
uint16_t to_bfloat16(double value) {
  return std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16;
}

double from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

}  // namespace

Device& Device::get() {
  static Device device;
  return device;
}

Device::Device() : Driver(Driver::load_cuda()) {
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDriverGetVersion", &cuda);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  name = name_of(0);
  capability = architecture_of(0);
  is_stand_in = has("cudnnshimCpuStandIn");
}

cudaStream_t Device::new_stream() const {
  constexpr unsigned non_blocking = 1;
  cudaStream_t made = nullptr;
  call("cuStreamCreate", &made, non_blocking);
  return made;
}

double microseconds_each(const Work& work, int repeats) {
  Device::get().wait();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  Device::get().wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         repeats;
}

size_t size_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE                                ? 8
         : type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16 ? 2
                                                                  : 4;
}

Buffer::Buffer(size_t count, cudnnDataType_t type) : count_(count), type_(type) {
  if (count == 0) return;
  const Device& device = Device::get();
  constexpr int out_of_memory = 2;
  const int status = device.status_of("cuMemAlloc_v2", &data_, count * size_of(type));
  if (status == out_of_memory) throw OutOfMemory("the GPU has too little free memory");
  if (status != 0) device.fail("cuMemAlloc_v2", status);
  fill_with_nan();
}

void Buffer::fill_with_nan() const {
  const Device& device = Device::get();
  device.call("cuMemsetD8Async", data_, uint8_t{0xFF}, count_ * size_of(type_), device.stream);
}

Buffer::Buffer(const Values& values, cudnnDataType_t type) : Buffer(values.size(), type) {
  if (values.empty()) return;
  const std::vector<char> bytes = encoded(values);
  given_ = decoded(bytes);
  upload(0, bytes);
}

void Buffer::fill(const std::function<double(size_t)>& value) const {
  constexpr size_t most = 1 << 20;
  for (size_t first = 0; first < count_; first += most) {
    Values piece(std::min(most, count_ - first));
    for (size_t i = 0; i < piece.size(); ++i) piece[i] = value(first + i);
    upload(first, encoded(piece));
  }
}

std::vector<char> Buffer::encoded(const Values& values) const {
  std::vector<char> bytes(values.size() * size_of(type_));
  const auto encode = [&](auto convert) {
    char* out = bytes.data();
    for (const double value : values) {
      const auto element = convert(value);
      std::memcpy(out, &element, sizeof element);
      out += sizeof element;
    }
  };
  if (type_ == CUDNN_DATA_HALF) encode(to_half);
  if (type_ == CUDNN_DATA_BFLOAT16) encode(to_bfloat16);
  if (type_ == CUDNN_DATA_INT32) encode([](double value) { return static_cast<int32_t>(value); });
  if (type_ == CUDNN_DATA_FLOAT) encode([](double value) { return static_cast<float>(value); });
  if (type_ == CUDNN_DATA_DOUBLE) encode([](double value) { return value; });
  return bytes;
}

void Buffer::upload(size_t first, const std::vector<char>& bytes) const {
  // The driver has taken a copy of pageable memory by the time that this returns.
  const Device& device = Device::get();
  device.call("cuMemcpyHtoDAsync_v2", static_cast<char*>(data_) + first * size_of(type_),
              bytes.data(), bytes.size(), device.stream);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the device exists, as it has allocated.
Buffer::~Buffer() {
  if (data_ == nullptr) return;
  Device::get().status_of("cuCtxSynchronize");
  Device::get().status_of("cuMemFree_v2", data_);
}

Values Buffer::values(size_t first, size_t count) const {
  std::vector<char> bytes(count * size_of(type_));
  Device::get().wait();
  Device::get().call("cuMemcpyDtoH_v2", bytes.data(),
                     static_cast<char*>(data_) + first * size_of(type_), bytes.size());
  return decoded(bytes);
}

Values Buffer::decoded(const std::vector<char>& bytes) const {
  Values values(bytes.size() / size_of(type_));
  const auto decode = [&](auto element, auto convert) {
    const char* in = bytes.data();
    for (double& value : values) {
      std::memcpy(&element, in, sizeof element);
      in += sizeof element;
      value = convert(element);
    }
  };
  const auto as_it_is = [](double value) { return value; };
  if (type_ == CUDNN_DATA_HALF) decode(uint16_t{}, from_half);
  if (type_ == CUDNN_DATA_BFLOAT16) decode(uint16_t{}, from_bfloat16);
  if (type_ == CUDNN_DATA_INT32) decode(int32_t{}, as_it_is);
  if (type_ == CUDNN_DATA_FLOAT) decode(float{}, as_it_is);
  if (type_ == CUDNN_DATA_DOUBLE) decode(double{}, as_it_is);
  return values;
}

Buffer Blend::output(size_t count) const {
  return wide_[1] == 0 ? Buffer(count, type_) : Buffer(random_values(count), type_);
}

Values Blend::of(Values computed, const Values& before) const {
  for (size_t i = 0; i < computed.size(); ++i) {
    computed[i] = wide_[0] * computed[i] + (wide_[1] == 0 ? 0 : wide_[1] * before[i]);
  }
  return computed;
}

}  // namespace cudnnshim::selftest
