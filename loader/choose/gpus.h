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
  std::vector<std::string> names;
  std::string driver;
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

// The newest cuDNN for a GPU and a driver.
struct Fitting {
  std::string summary;  // "cuDNN 8.7 for CUDA 11 is the last that fits"
  std::string pip;      // Package specs, ready for a shell. Empty where there is none.
  std::string conda;
};
Fitting fitting_release(const Gpus& gpus);

// Why code does not run here. Empty when it runs.
std::string explain_misfit(const GpuCode& code, const Gpus& gpus);

// "6.1" for 61.
std::string capability(int architecture);

// For pip.
std::string cublas_package(int cuda_major);

}  // namespace cudnnshim::loader
