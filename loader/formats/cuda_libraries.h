// The libraries of the CUDA Toolkit that clients and cuDNN load: their names and their wheels.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace cudnnshim::loader {

struct CudaLibrary {
  static constexpr int first_cuda = 11;  // The first with wheels.

  // Its file name in that CUDA release, or nothing where that is not known.
  [[nodiscard]] std::string name_in(int cuda_major) const;
  // For pip, and where that puts it below `nvidia`.
  [[nodiscard]] std::string package_in(int cuda_major) const;
  [[nodiscard]] std::string wheel_folder_in(int cuda_major) const;

  std::string_view stem;
  std::string_view title;
  std::string_view wheel;
  std::string_view archive;   // Its key in NVIDIA's manifests.
  std::array<int, 3> majors;  // Its own, in each CUDA from the first. 0 where it has none.
};

std::span<const CudaLibrary> cuda_libraries();

// The one that a file name stands for, hashed or not, or null.
const CudaLibrary* cuda_library(const std::string& name);

// The CUDA major that a library's name shows, or 0.
int cuda_major_in(const std::string& name);

// Also true of cuDNN, and of NVIDIA's libraries that are not in the table.
bool is_nvidias(const std::string& name);

}  // namespace cudnnshim::loader
