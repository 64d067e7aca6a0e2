#include "loader/choose/builds.h"

#include <algorithm>
#include <array>

#include "loader/os/conventions.h"

namespace cudnnshim::loader {
namespace {

constexpr int any_gpu = 999;

// For each framework the newest is first.
constexpr auto framework_builds = std::to_array<FrameworkBuild>({
    {"PyTorch", 130, 75, any_gpu, "torch", "https://download.pytorch.org/whl/cu130"},
    {"PyTorch", 128, 75, any_gpu, "torch", "https://download.pytorch.org/whl/cu128"},
    {"PyTorch", 120, 50, 90, "torch", "https://download.pytorch.org/whl/cu126"},
    {"PyTorch", 110, 37, 90, "torch", "https://download.pytorch.org/whl/cu118"},
    {"TensorFlow", 120, 60, any_gpu, "tensorflow[and-cuda]", "", false},
    {"TensorFlow", 110, 35, 90, "tensorflow==2.14.1", "", false},
    {"TensorFlow", 110, 35, any_gpu, "tensorflow==2.10.1"},
    {"JAX", 130, 75, any_gpu, "jax[cuda13]", "", false},
    {"JAX", 120, 52, any_gpu, "jax[cuda12]", "", false},
    {"onnxruntime", 130, 75, any_gpu, "onnxruntime-gpu"},
    {"onnxruntime", 120, 60, any_gpu, "onnxruntime-gpu<1.27"},
    {"onnxruntime", 110, 60, 90, "onnxruntime-gpu==1.18.1"},
    {"CTranslate2", 120, 53, any_gpu, "ctranslate2"},
    {"CTranslate2", 110, 35, 90, "ctranslate2==3.24.0"},
    {"PaddlePaddle", 110, 60, 90, "paddlepaddle-gpu==2.6.2"},
    {"CuPy", 130, 75, any_gpu, "cupy-cuda13x"},
    {"CuPy", 120, 50, any_gpu, "cupy-cuda12x"},
    {"CuPy", 110, 35, 90, "cupy-cuda11x"},
});

constexpr auto conda_builds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PyTorch", "pytorch=*=cuda*"},
    {"TensorFlow", "tensorflow=*=cuda*"},
    {"JAX", "jaxlib=*=cuda*"},
    {"onnxruntime", "onnxruntime=*=*cuda*"},
    {"CTranslate2", "ctranslate2=*=cuda*"},
    {"CuPy", "cupy"},
});

struct OldestBuild {
  std::string_view framework;
  int from_gpu;
  std::string_view release;
};
// The newest GPUs first. TensorFlow has only PTX from compute capability 10.0 on.
constexpr auto oldest_builds = std::to_array<OldestBuild>({
    {"PyTorch", 100, "2.7 for CUDA 12.8"},
    {"PyTorch", 90, "2.0 for CUDA 11.8"},
    {"PyTorch", 80, "1.7 for CUDA 11.0"},
    {"TensorFlow", 100, ""},
    {"TensorFlow", 80, "2.4"},
    {"JAX", 100, "0.6"},
    {"JAX", 90, "0.4.12"},
    {"onnxruntime", 100, "1.23.2"},
});

}  // namespace

const FrameworkBuild* build_for(std::string_view framework, const Gpus& gpus) {
  for (const FrameworkBuild& each : framework_builds) {
    const auto fits = [&](int gpu) { return gpu >= each.oldest_gpu && gpu <= each.newest_gpu; };
    const bool is_run = gpus.cuda_major == 0 || gpus.cuda_major * 10 + gpus.cuda_minor >= each.cuda;
    if (each.framework == framework && is_run && os::by_system(true, each.is_for_windows_too) &&
        std::ranges::all_of(gpus.architectures, fits))
      return &each;
  }
  return nullptr;
}

std::string_view conda_build_of(std::string_view framework) {
  for (const auto& [name, spec] : conda_builds) {
    if (name == framework) return spec;
  }
  return {};
}

std::string_view oldest_build_for(std::string_view framework, int gpu) {
  for (const OldestBuild& each : oldest_builds) {
    if (each.framework == framework && gpu >= each.from_gpu) return each.release;
  }
  return {};
}

}  // namespace cudnnshim::loader
