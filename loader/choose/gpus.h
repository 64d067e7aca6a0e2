// The machine's GPUs and driver, and whether a cuDNN's code suits them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/choose/driver.h"
#include "loader/formats/fatbin.h"
#include "loader/os/os.h"

namespace cudnnshim::loader {

// Empty without a driver.
struct Gpus {
  std::vector<int> architectures;  // As in GpuCode.
  int cuda_major = 0;              // The newest CUDA that the driver runs.
  int cuda_minor = 0;
  std::vector<std::string> names;
  std::string driver;
  int nvml_status = no_nvml;  // What starting NVML answered.
  int hidden = 0;             // By CUDA_VISIBLE_DEVICES.
  // CUDA counts unequal GPUs from the fastest, which NVML does not tell.
  bool is_order_unknown = false;

  static constexpr int no_nvml = Driver::no_function;
};

// Asks NVML, which starts no CUDA context, so the client can still fork. It takes milliseconds.
// Where it is unknown which GPUs CUDA_VISIBLE_DEVICES means, all are kept, unless `assumes_order`
// takes them as nvidia-smi counts.
Gpus query_gpus(bool assumes_order = false);

// A library of the driver, which comes only from the program's search path and the driver's own
// folders. The CUDA Toolkit's stubs, which are for linking, are passed over.
std::optional<os::Path> driver_library(const std::string& name);

// One of the CUDA Toolkit's stand-ins for a library of the driver.
bool is_driver_stub(const os::Path& file);

// Best first. What is not known fits.
enum class Fit {
  native,
  partly,  // Only some of the GPUs, or only through PTX, which is slow to compile and untuned.
  driver_too_old,
  gpu_too_new,
  gpu_too_old,
};

Fit fit_of(const GpuCode& code, const Gpus& gpus);

// "6.1" for 61.
std::string capability(int architecture);

}  // namespace cudnnshim::loader
