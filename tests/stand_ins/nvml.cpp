// NVML for the GPUs in FAKE_GPUS, such as "61,86", and the driver in FAKE_CUDA, such as 11040.
// It starts with the status in FAKE_NVML_STATUS.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/stand_ins/export.h"

namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string_view gpus() { return variable("FAKE_GPUS"); }

}  // namespace

FAKE_EXPORT int nvmlInit_v2() { return std::atoi(variable("FAKE_NVML_STATUS")); }
FAKE_EXPORT int nvmlShutdown() { return 0; }

FAKE_EXPORT int nvmlSystemGetCudaDriverVersion_v2(int* version) {
  *version = std::atoi(variable("FAKE_CUDA"));
  return 0;
}

FAKE_EXPORT int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::string_view("470.82").copy(text, size);
  return 0;
}

FAKE_EXPORT int nvmlDeviceGetName(const char* /*device*/, char* text, unsigned size) {
  std::string_view("Fake GPU").copy(text, size);
  return 0;
}

FAKE_EXPORT int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = std::ranges::count(gpus(), ',') + 1;
  return 0;
}

FAKE_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** device) {
  size_t start = 0;
  for (; index > 0; --index) start = gpus().find(',', start) + 1;
  *device = gpus().data() + start;
  return 0;
}

FAKE_EXPORT int nvmlDeviceGetCudaComputeCapability(const char* device, int* major, int* minor) {
  *major = std::atoi(device) / 10;
  *minor = std::atoi(device) % 10;
  return 0;
}

// "GPU-" and its compute capability.
FAKE_EXPORT int nvmlDeviceGetUUID(const char* device, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-%d", std::atoi(device));
  return 0;
}
