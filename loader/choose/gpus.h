// The machine's GPUs and driver, and whether a cuDNN's code suits them.
#pragma once

#include <optional>
#include <string>
#include <vector>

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
};

// Asks NVML, which starts no CUDA context, so the client can still fork. It takes milliseconds.
Gpus query_gpus();

// A library of the driver, which comes only from the program's search path and the driver's own
// folders. The CUDA Toolkit's stubs, which are for linking, are passed over.
std::optional<os::Path> driver_library(const std::string& name);

// Best first. What is not known fits.
enum class Fit {
  native,
  partly,  // Only some of the GPUs, or only through PTX, which is slow to compile and untuned.
  driver_too_old,
  gpu_too_old,
};

Fit fit_of(const GpuCode& code, const Gpus& gpus);

// "6.1" for 61.
std::string capability(int architecture);

}  // namespace cudnnshim::loader
