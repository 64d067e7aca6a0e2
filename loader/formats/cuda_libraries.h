// NVIDIA's libraries besides cuDNN that clients and cuDNN load: their names and their wheels.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "loader/os/os.h"

namespace cudnnshim::loader {

struct CudaLibrary {
  static constexpr int first_cuda = 11;  // The first with wheels.
  // What ends its name in each CUDA from the first. Empty where it has none, or that is not known.
  using Versions = std::array<std::string_view, 3>;

  // Its file name in that CUDA release, or nothing.
  [[nodiscard]] std::string name_in(int cuda_major) const;
  // For pip, and where that puts it below `nvidia`.
  [[nodiscard]] std::string package_in(int cuda_major) const;
  [[nodiscard]] os::Path wheel_folder_in(int cuda_major) const;

  std::string_view stem;
  std::string_view title{};
  std::string_view wheel{};
  std::string_view archive{};      // Its key in NVIDIA's manifests.
  std::array<int, 3> megabytes{};  // Roughly, of its newest wheel in each CUDA.
  Versions on_linux{}, on_windows = on_linux;
  bool is_optional = false;  // A program that has its name can usually do without.
  bool is_apart = false;     // From the toolkit, so its wheel keeps a name and a folder of its own.
};

std::span<const CudaLibrary> cuda_libraries();

// The one that a file name stands for, hashed or not, or null.
const CudaLibrary* cuda_library(const std::string& name);

// Of the library with that stem, as name_in().
std::string cuda_name(std::string_view stem, int cuda_major);

// The CUDA major that a library's name shows, or 0.
int cuda_major_in(const std::string& name);

// One of the table, or of cuDNN. The driver is not.
bool is_nvidias(const std::string& name);

}  // namespace cudnnshim::loader
