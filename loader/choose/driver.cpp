#include "loader/choose/driver.h"

#include <array>
#include <stdexcept>

#include "loader/choose/gpus.h"
#include "loader/formats/names.h"

namespace cudnnshim::loader {

Driver Driver::load_cuda() {
  const auto file = driver_library(driver_name);
  if (!file) throw std::runtime_error("this machine has no NVIDIA driver");
  const os::Module module = os::load(*file);
  if (module.handle != nullptr) return Driver(module);
  throw std::runtime_error("the NVIDIA driver does not load: " + module.error);
}

std::string Driver::name_of(int device) const {
  std::array<char, 256> name{};
  succeeds("cuDeviceGetName", name.data(), int{name.size() - 1}, device);
  return name.data();
}

int Driver::architecture_of(int device) const {
  constexpr int major_attribute = 75, minor_attribute = 76;
  int major = 0, minor = 0;
  succeeds("cuDeviceGetAttribute", &major, major_attribute, device);
  succeeds("cuDeviceGetAttribute", &minor, minor_attribute, device);
  return major * 10 + minor;
}

void Driver::fail(const std::string& function, int status) const {
  if (status == no_function) throw std::runtime_error("the NVIDIA driver has no " + function);
  const char* reason = nullptr;
  succeeds("cuGetErrorString", status, &reason);
  throw std::runtime_error("the NVIDIA driver's " + function + " returned " +
                           std::to_string(status) +
                           (reason != nullptr ? std::string(": ") + reason : ""));
}

}  // namespace cudnnshim::loader
