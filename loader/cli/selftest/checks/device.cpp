#include "loader/cli/selftest/checks/device.h"

#include <cmath>
#include <cstring>
#include <map>

namespace cudnnshim::test {
namespace {

const os::Module& driver_module() {
  static const os::Module module = os::load("libcuda.so.1");
  return module;
}

template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(os::symbol(driver_module(), name))(arguments...);
}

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

template <class Element, class Convert>
void upload(void* device, const Values& values, Convert convert) {
  std::vector<Element> host;
  for (const double value : values) host.push_back(static_cast<Element>(convert(value)));
  OK(driver("cuMemcpyHtoD_v2", device, host.data(), host.size() * sizeof(Element)));
}

template <class Element, class Convert>
Values download(void* device, size_t count, Convert convert) {
  std::vector<Element> host(count);
  OK(driver("cuCtxSynchronize"));
  OK(driver("cuMemcpyDtoH_v2", host.data(), device, count * sizeof(Element)));
  Values values;
  for (const Element element : host) values.push_back(convert(element));
  return values;
}

}  // namespace

bool open_gpu() {
  void* context = nullptr;
  return driver_module().handle != nullptr && driver("cuInit", 0) == 0 &&
         driver("cuDevicePrimaryCtxRetain", &context, 0) == 0 &&
         driver("cuCtxSetCurrent", context) == 0;
}

cudnnHandle_t handle_of(Cudnn& cudnn) {
  static std::map<int, cudnnHandle_t> handles;
  cudnnHandle_t& handle = handles[cudnn.level];
  if (handle == nullptr) OK(cudnn.cudnnCreate(&handle));
  return handle;
}

size_t size_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? 8 : type == CUDNN_DATA_FLOAT ? 4 : 2;
}

const void* one(cudnnDataType_t type) {
  static const double as_double = 1;
  static const float as_float = 1;
  return type == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&as_double) : &as_float;
}

const void* zero() {
  static const double all_bits_clear = 0;
  return &all_bits_clear;
}

Buffer::Buffer(size_t count, cudnnDataType_t type) : count_(count), type_(type) {
  if (count == 0) return;
  OK(driver("cuMemAlloc_v2", &data_, count * size_of(type)));
  OK(driver("cuMemsetD8_v2", data_, 0xFF, count * size_of(type)));
}

Buffer::Buffer(const Values& values, cudnnDataType_t type) : Buffer(values.size(), type) {
  if (type == CUDNN_DATA_HALF) upload<uint16_t>(data_, values, to_half);
  if (type == CUDNN_DATA_FLOAT) upload<float>(data_, values, std::identity{});
  if (type == CUDNN_DATA_DOUBLE) upload<double>(data_, values, std::identity{});
}

Buffer::~Buffer() { driver("cuMemFree_v2", data_); }

Values Buffer::values() const {
  return type_ == CUDNN_DATA_HALF    ? download<uint16_t>(data_, count_, from_half)
         : type_ == CUDNN_DATA_FLOAT ? download<float>(data_, count_, std::identity{})
                                     : download<double>(data_, count_, std::identity{});
}

double Buffer::error(const Values& expected) const {
  const Values actual = values();
  REQUIRE(actual.size() == expected.size());
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference = std::hypot(difference, actual[i] - expected[i]);
    size = std::hypot(size, expected[i]);
  }
  const double allowed = type_ == CUDNN_DATA_HALF ? 2e-2 : type_ == CUDNN_DATA_FLOAT ? 2e-5 : 1e-11;
  return difference / size / allowed;
}

}  // namespace cudnnshim::test
