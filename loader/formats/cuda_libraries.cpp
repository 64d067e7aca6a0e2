#include "loader/formats/cuda_libraries.h"

#include <algorithm>

#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

constexpr auto all_cuda_libraries = std::to_array<CudaLibrary>({
    {"cudart", "the runtime", "cuda-runtime", "cuda_cudart", {11, 12, 13}},
    {"cublas", "cuBLAS", "cublas", "libcublas", {11, 12, 13}},
    {"cublasLt", "cuBLAS", "cublas", "libcublas", {11, 12, 13}},
    {"cufft", "cuFFT", "cufft", "libcufft", {10, 11, 12}},
    {"curand", "cuRAND", "curand", "libcurand", {10, 10, 10}},
    {"cusolver", "cuSOLVER", "cusolver", "libcusolver", {11, 11, 12}},
    {"cusparse", "cuSPARSE", "cusparse", "libcusparse", {11, 12, 12}},
    {"nvrtc", "NVRTC", "cuda-nvrtc", "cuda_nvrtc", {11, 12, 13}},
    {"nvJitLink", "nvJitLink", "nvjitlink", "libnvjitlink", {0, 12, 13}},
});

constexpr int first_cuda_in_one_folder = 13;

int own_major_in(const CudaLibrary& library, int cuda_major) {
  const auto index = static_cast<size_t>(cuda_major - CudaLibrary::first_cuda);
  return index < library.majors.size() ? library.majors[index] : 0;
}

// Wheels add a hash after a dash.
std::string stem_without_hash(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return stem.starts_with("nvrtc-builtins") ? stem : stem.substr(0, stem.find('-'));
}

}  // namespace

std::string CudaLibrary::name_in(int cuda_major) const {
  const int major = own_major_in(*this, cuda_major);
  if (major == 0) return {};
  const std::string number = std::to_string(major);
  const std::string minor = major == 11 && stem == "nvrtc" ? "2" : "0";
  if (os::is_windows && stem == "nvJitLink") return "nvJitLink_" + number + "0_0.dll";
  if (os::is_windows && stem == "nvrtc") return "nvrtc64_" + number + minor + "_0.dll";
  if (major != 11 || (stem != "cudart" && stem != "nvrtc")) return library_name(stem, major);
  return os::is_windows ? "cudart64_110.dll" : library_name(stem, major) + '.' + minor;
}

std::string CudaLibrary::package_in(int cuda_major) const {
  const std::string name = "nvidia-" + std::string(wheel);
  return cuda_major < first_cuda_in_one_folder
             ? name + "-cu" + std::to_string(cuda_major)
             : name + "~=" + std::to_string(own_major_in(*this, cuda_major)) + ".0";
}

std::string CudaLibrary::wheel_folder_in(int cuda_major) const {
  if (cuda_major >= first_cuda_in_one_folder) {
    return "cu" + std::to_string(cuda_major) + (os::is_windows ? "\\bin\\x86_64" : "/lib");
  }
  std::string folder(wheel);
  std::ranges::replace(folder, '-', '_');
  return folder + (os::is_windows ? "\\bin" : "/lib");
}

std::span<const CudaLibrary> cuda_libraries() { return all_cuda_libraries; }

const CudaLibrary* cuda_library(const std::string& name) {
  const std::string stem = stem_without_hash(name);
  for (const CudaLibrary& library : all_cuda_libraries) {
    if (lower_case(library.stem) == stem) return &library;
  }
  return nullptr;
}

int cuda_major_in(const std::string& name) {
  const std::string stem = stem_without_hash(name);
  if (stem != "cudart" && stem != "cublas" && stem != "cublaslt") return 0;
  // On Windows, 10.2 is "102" and 9.2 is "92".
  const int major = LibraryName(to_path(name)).major;
  return major >= 50 ? major / 10 : major;
}

bool is_nvidias(const std::string& name) {
  const std::string stem = stem_without_hash(name);
  // A Python extension, such as cudnn.cpython-311-x86_64-linux-gnu.so.
  if (stem.find('.') != std::string::npos) return false;
  constexpr std::array starts{"cudnn", "cupti", "cufile",  "cusparselt", "cutensor",
                              "nccl",  "nvrtc", "nvshmem", "nvjitlink",  "nvtoolsext"};
  return cuda_library(name) != nullptr ||
         std::ranges::any_of(starts, [&](const char* start) { return stem.starts_with(start); });
}

}  // namespace cudnnshim::loader
