// The machine's GPUs and driver, and which cuDNN suits them.
#pragma once

#include <string>
#include <vector>

#include "loader/dependencies.h"
#include "loader/formats/fatbin.h"

namespace cudnnshim::loader {

// Empty without a driver.
struct Gpus {
  std::vector<int> architectures;  // As in GpuCode.
  int cuda_major = 0;              // The newest CUDA that the driver runs.
  int cuda_minor = 0;
};

// Asks NVML, which starts no CUDA context, so the client can still fork. It takes milliseconds.
Gpus query_gpus(const Dependencies& dependencies);

// Best first. What is not known fits.
enum class Fit {
  native,
  partly,  // Only some of the GPUs, or only through PTX, which is slow to compile and untuned.
  driver_too_old,
  gpu_too_old,
};

Fit fit_of(const GpuCode& code, const Gpus& gpus);

// Why code does not run here, and which release does. Empty when it runs.
std::string explain_misfit(const GpuCode& code, const Gpus& gpus);

}  // namespace cudnnshim::loader
