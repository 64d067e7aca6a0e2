// Which build of a framework can use a GPU and its driver.
#pragma once

#include <string_view>

#include "loader/choose/gpus.h"

namespace cudnnshim::loader {

struct FrameworkBuild {
  std::string_view framework;
  int cuda;                    // That the driver must run: 128 for 12.8.
  int oldest_gpu, newest_gpu;  // 86 for 8.6.
  std::string_view pip, index{};
  bool is_for_windows_too = true;
};

// The newest that fits, or null.
const FrameworkBuild* build_for(std::string_view framework, const Gpus& gpus);

// What conda-forge calls its build for CUDA.
std::string_view conda_build_of(std::string_view framework);

// Its first release whose kernels run on a GPU of that generation, if that is known.
std::string_view oldest_build_for(std::string_view framework, int gpu);

}  // namespace cudnnshim::loader
