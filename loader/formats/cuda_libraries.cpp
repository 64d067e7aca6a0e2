#include "loader/formats/cuda_libraries.h"

#include <algorithm>

#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

constexpr CudaLibrary::Versions as_cuda{"11", "12", "13"};

constexpr CudaLibrary npp(std::string_view stem) {
  return {stem, "NPP", "npp", "libnpp", {166, 282, 153}, as_cuda};
}

// It is given to a program where the machine has it, and is never fetched.
constexpr CudaLibrary only_named(std::string_view stem) {
  return {.stem = stem, .is_optional = true};
}

constexpr auto all_cuda_libraries = std::to_array<CudaLibrary>({
    {"cudart",
     "CUDA Runtime",
     "cuda-runtime",
     "cuda_cudart",
     {1, 3, 2},
     {"11.0", "12", "13"},
     {"110", "12", "13"}},
    {"cublas", "cuBLAS", "cublas", "libcublas", {417, 581, 401}, as_cuda},
    {"cublasLt", "cuBLAS", "cublas", "libcublas", {417, 581, 401}, as_cuda},
    {"nvblas", "cuBLAS", "cublas", "libcublas", {417, 581, 401}, as_cuda},
    {"cufft", "cuFFT", "cufft", "libcufft", {168, 200, 166}, {"10", "11", "12"}},
    {"cufftw", "cuFFT", "cufft", "libcufft", {168, 200, 166}, {"10", "11", "12"}},
    {"curand", "cuRAND", "curand", "libcurand", {58, 68, 77}, {"10", "10", "10"}},
    {"cusolver", "cuSOLVER", "cusolver", "libcusolver", {128, 338, 255}, {"11", "11", "12"}},
    {"cusolverMg", "cuSOLVER", "cusolver", "libcusolver", {128, 338, 255}, {"11", "11", "12"}},
    {"cusparse", "cuSPARSE", "cusparse", "libcusparse", {204, 366, 117}, {"11", "12", "12"}},
    {"nvrtc",
     "NVRTC",
     "cuda-nvrtc",
     "cuda_nvrtc",
     {23, 89, 58},
     {"11.2", "12", "13"},
     {"112_0", "120_0", "130_0"}},
    {"nvJitLink",
     "nvJitLink",
     "nvjitlink",
     "libnvjitlink",
     {0, 39, 47},
     {"", "12", "13"},
     {"", "_120_0", "_130_0"}},
    {"nvfatbin",
     "nvFatbin",
     "nvfatbin",
     "libnvfatbin",
     {0, 1, 1},
     {"", "12", "13"},
     {"", "_120_0", "_130_0"}},
    {"nvjpeg", "nvJPEG", "nvjpeg", "libnvjpeg", {2, 5, 3}, as_cuda},
    npp("nppc"),
    npp("nppial"),
    npp("nppicc"),
    npp("nppidei"),
    npp("nppif"),
    npp("nppig"),
    npp("nppim"),
    npp("nppist"),
    npp("nppisu"),
    npp("nppitc"),
    npp("npps"),
    {"cupti", "CUPTI", "cuda-cupti", "cuda_cupti", {13, 10, 12}, {"11.8", "12", "13"}, {}, true},
    {"nvToolsExt", "NVTX", "nvtx", "cuda_nvtx", {1, 1, 1}, {"1", "1", ""}, {}, true},
    {"nccl", "NCCL", "nccl", "", {147, 336, 206}, {"2", "2", "2"}, {}, true, true},
    only_named("nvrtc-builtins"),
    only_named("cudss"),
    only_named("cufile"),
    only_named("cusparseLt"),
    only_named("cutensor"),
    only_named("cutensorMg"),
    only_named("nvperf"),
    only_named("nvshmem"),
    only_named("nvvm"),
});

constexpr int first_cuda_in_one_folder = 13;

std::string_view version_in(const CudaLibrary::Versions& versions, int cuda_major) {
  const auto index = static_cast<size_t>(cuda_major - CudaLibrary::first_cuda);
  return index < versions.size() ? versions[index] : "";
}

// Wheels add a hash after a dash.
std::string stem_without_hash(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return stem.substr(0, stem.find('-', stem.starts_with("nvrtc-builtins") ? 6 : 0));
}

}  // namespace

std::string CudaLibrary::name_in(int cuda_major) const {
  const std::string_view version = version_in(os::by_system(on_linux, on_windows), cuda_major);
  if (version.starts_with('_')) return std::string(stem).append(version).append(os::library_ending);
  return version.empty() ? "" : library_name(stem, version);
}

std::string CudaLibrary::package_in(int cuda_major) const {
  const std::string name = "nvidia-" + std::string(wheel);
  return cuda_major < first_cuda_in_one_folder || is_apart
             ? name + "-cu" + std::to_string(cuda_major)
             : (name + "~=").append(version_in(on_linux, cuda_major)) + ".0";
}

os::Path CudaLibrary::wheel_folder_in(int cuda_major) const {
  if (cuda_major >= first_cuda_in_one_folder && !is_apart) {
    return os::Path("cu" + std::to_string(cuda_major)) / os::by_system("lib", "bin\\x86_64");
  }
  std::string folder(wheel);
  std::ranges::replace(folder, '-', '_');
  return os::Path(folder) / os::library_folder;
}

std::span<const CudaLibrary> cuda_libraries() { return all_cuda_libraries; }

const CudaLibrary* cuda_library(const std::string& name) {
  std::string stem = stem_without_hash(name);
  // A Python extension, such as cublas.cpython-311-x86_64-linux-gnu.so.
  if (stem.find('.') != std::string::npos) return nullptr;
  // As in nvJitLink_120_0.dll and libnvshmem_host.so.3.
  const bool has_suffix = stem.starts_with("nv") || stem.starts_with("cufile");
  if (has_suffix) stem = stem.substr(0, stem.find('_'));
  for (const CudaLibrary& library : all_cuda_libraries) {
    if (library.stem.size() == stem.size() && lower_case(library.stem) == stem) return &library;
  }
  return nullptr;
}

std::string cuda_name(std::string_view stem, int cuda_major) {
  return std::ranges::find(all_cuda_libraries, stem, &CudaLibrary::stem)->name_in(cuda_major);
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
  return cuda_library(name) != nullptr ||
         (stem.starts_with("cudnn") && stem.find('.') == std::string::npos);
}

}  // namespace cudnnshim::loader
