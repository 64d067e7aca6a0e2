#include "loader/cli/selftest/checks/device.h"

#include <cmath>
#include <cstring>

#include "loader/choose/gpus.h"
#include "loader/formats/names.h"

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

os::Module load_driver() {
  const auto file = loader::driver_library(loader::driver_name);
  if (!file) throw std::runtime_error("this machine has no NVIDIA driver");
  os::Module driver = os::load(*file);
  if (driver.handle == nullptr)
    throw std::runtime_error("the NVIDIA driver does not load: " + driver.error);
  return driver;
}

}  // namespace

Device& Device::get() {
  static Device device;
  return device;
}

Device::Device() : driver_(load_driver()) {
  constexpr int capability_major = 75;
  constexpr int capability_minor = 76;
  std::array<char, 256> text{};
  int major = 0;
  int minor = 0;
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDriverGetVersion", &cuda);
  call("cuDeviceGetName", text.data(), static_cast<int>(text.size() - 1), 0);
  call("cuDeviceGetAttribute", &major, capability_major, 0);
  call("cuDeviceGetAttribute", &minor, capability_minor, 0);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  name = text.data();
  capability = major * 10 + minor;
  is_stand_in = os::symbol(driver_, "cudnnshimCpuStandIn") != nullptr;
}

cudaStream_t Device::new_stream() const {
  constexpr unsigned non_blocking = 1;
  cudaStream_t made = nullptr;
  call("cuStreamCreate", &made, non_blocking);
  return made;
}

os::Code Device::address(const char* function) const {
  const os::Code code = os::symbol(driver_, function);
  if (code == nullptr)
    throw std::runtime_error(std::string("the NVIDIA driver has no ") + function);
  return code;
}

void Device::expect_success(const char* function, int status) const {
  if (status == 0) return;
  const char* reason = nullptr;
  if (os::symbol(driver_, "cuGetErrorString") != nullptr)
    status_of("cuGetErrorString", status, &reason);
  throw std::runtime_error(std::string("the NVIDIA driver's ") + function + " returned " +
                           std::to_string(status) +
                           (reason != nullptr ? std::string(": ") + reason : ""));
}

size_t size_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? 8 : type == CUDNN_DATA_HALF ? 2 : 4;
}

Buffer::Buffer(size_t count, cudnnDataType_t type) : count_(count), type_(type) {
  if (count == 0) return;
  const Device& device = Device::get();
  device.call("cuMemAlloc_v2", &data_, count * size_of(type));
  device.call("cuMemsetD8Async", data_, uint8_t{0xFF}, count * size_of(type), device.stream);
}

Buffer::Buffer(const Values& values, cudnnDataType_t type) : Buffer(values.size(), type) {
  if (values.empty()) return;
  std::vector<char> bytes(count_ * size_of(type));
  const auto encode = [&](auto convert) {
    char* out = bytes.data();
    for (const double value : values) {
      const auto element = convert(value);
      std::memcpy(out, &element, sizeof element);
      out += sizeof element;
    }
  };
  if (type == CUDNN_DATA_HALF) encode(to_half);
  if (type == CUDNN_DATA_INT32) encode([](double value) { return static_cast<int32_t>(value); });
  if (type == CUDNN_DATA_FLOAT) encode([](double value) { return static_cast<float>(value); });
  if (type == CUDNN_DATA_DOUBLE) encode([](double value) { return value; });
  given_ = decoded(bytes);
  // The driver has taken a copy of pageable memory by the time that this returns.
  const Device& device = Device::get();
  device.call("cuMemcpyHtoDAsync_v2", data_, bytes.data(), bytes.size(), device.stream);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a driver that has allocated has these too.
Buffer::~Buffer() {
  if (data_ == nullptr) return;
  Device::get().status_of("cuCtxSynchronize");
  Device::get().status_of("cuMemFree_v2", data_);
}

Values Buffer::values() const {
  std::vector<char> bytes(count_ * size_of(type_));
  Device::get().wait();
  Device::get().call("cuMemcpyDtoH_v2", bytes.data(), data_, bytes.size());
  return decoded(bytes);
}

Values Buffer::decoded(const std::vector<char>& bytes) const {
  Values values(count_);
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
