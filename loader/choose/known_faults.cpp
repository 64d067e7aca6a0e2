#include "loader/choose/known_faults.h"

#include <algorithm>
#include <array>

namespace cudnnshim::loader {
namespace {

using Traits = ConvolutionTraits;

bool any_shape(const Traits& /*it*/) { return true; }
bool is_floating(const Traits& it) { return it.data != Traits::Data::other; }
bool is_float(const Traits& it) { return it.data == Traits::Data::single; }
bool is_3d(const Traits& it) { return it.spatial_rank == 3 && is_floating(it); }

constexpr int every_operation =
    Traits::forward | Traits::backward_data | Traits::backward_filter | Traits::fused;

constexpr auto all_faults = std::to_array<KnownFault>({
    // Its source says that cuDNN's heuristics, by which the legacy API goes, avoid the wrong cases.
    {.first = {8, 0, 0},
     .fixed = {},
     .operations = Traits::backward_data,
     .has_shape = is_3d,
     .engine = 23,
     .detour = Detour::none_needed,
     .what = "the data gradient of 3-D convolutions",
     .source = "https://github.com/pytorch/pytorch/pull/171747"},
    // NVIDIA's release notes of 8.9.2 and 8.9.3, as its source reports them. XLA avoids it too.
    {.first = {8, 9, 0},
     .fixed = {8, 9, 3},
     .oldest_gpu = 50,
     .newest_gpu = 62,
     .operations = Traits::fused,
     .has_shape = is_floating,
     .engine = 15,
     .detour = Detour::unfused,
     .what = "convolutions with bias and activation",
     .source = "https://gitlab.com/nvidia/container-images/cuda/-/issues/217"},
    // XLA lists two shapes, on 9.0.0 and 9.1.1.
    {.first = {9, 0, 0},
     .fixed = {9, 2, 0},
     .oldest_gpu = 70,
     .newest_gpu = 75,
     .operations = Traits::fused,
     .has_shape = is_float,
     .engine = 14,
     .detour = Detour::unfused,
     .what = "float convolutions with bias",
     .source = "hlo_algorithm_denylist.cc in https://github.com/openxla/xla"},
    // The engine is in the errata of PyTorch's Conv_v8.cpp. It uses tensor cores.
    {.first = {9, 8, 0},
     .fixed = {9, 15, 0},
     .operations = Traits::forward,
     .has_shape = is_3d,
     .engine = 23,
     .detour = Detour::fma_math,
     .what = "3-D convolutions in half or bfloat16",
     .source = "https://github.com/pytorch/pytorch/issues/163539"},
    // Its source gives no narrower cases. TF32 came with compute capability 8.0.
    {.first = {9, 10, 2},
     .fixed = {9, 16, 0},
     .oldest_gpu = 80,
     .operations = every_operation,
     .has_shape = [](const Traits& it) { return is_3d(it) && is_float(it); },
     .engine = KnownFault::tensor_core_engines,
     .detour = Detour::fma_math,
     .what = "3-D convolutions in TF32",
     .source = "https://github.com/pytorch/pytorch/pull/167024"},
    {.first = {9, 11, 0},
     .fixed = {9, 15, 0},
     .operations = every_operation,
     .has_shape =
         [](const Traits& it) { return it.is_depthwise && it.is_channels_last && it.is_huge; },
     .engine = KnownFault::every_engine,
     .detour = Detour::refusal,
     .what = "channels-last depthwise convolutions of 2^31 elements or more",
     .source = "https://github.com/pytorch/pytorch/pull/163171"},
    // These two read or write outside their memory, with a cuBLAS before 13.6.1. That ends in a
    // CUDA error, and is not worth the legacy API's tensor cores.
    {.first = {9, 23, 0},
     .fixed = {},
     .oldest_gpu = 120,
     .newest_gpu = 120,
     .operations = Traits::forward,
     .has_shape = any_shape,
     .engine = 58,
     .detour = Detour::none_needed,
     .what = "convolutions through cuBLAS",
     .source = "https://github.com/pytorch/pytorch/pull/190112"},
    {.first = {9, 23, 0},
     .fixed = {},
     .oldest_gpu = 120,
     .newest_gpu = 120,
     .operations = Traits::backward_data | Traits::backward_filter,
     .has_shape = any_shape,
     .engine = 63,
     .detour = Detour::none_needed,
     .what = "the gradients of convolutions through cuBLAS",
     .source = "https://github.com/pytorch/pytorch/pull/190112"},
    // Two runs give different results.
    {.first = {9, 23, 1},
     .fixed = {9, 24, 0},
     .oldest_gpu = 86,
     .newest_gpu = 86,
     .operations = Traits::forward,
     .has_shape = [](const Traits& it) { return it.is_grouped && is_floating(it); },
     .engine = 5,
     .detour = Detour::first_algorithm,
     .what = "depthwise and grouped convolutions",
     .source = "https://github.com/pytorch/pytorch/issues/188288"},
});

}  // namespace

bool KnownFault::is_in(Version release) const {
  return release >= first && (!is_fixed() || release < fixed);
}

bool KnownFault::concerns(std::span<const int> architectures) const {
  const auto has_it = [&](int gpu) { return gpu >= oldest_gpu && gpu <= newest_gpu; };
  return architectures.empty() || std::ranges::any_of(architectures, has_it);
}

bool KnownFault::counts_on(std::span<const int> architectures) const {
  return is_fixed() && (architectures.empty() ? newest_gpu == any_gpu : concerns(architectures));
}

bool KnownFault::covers(const ConvolutionTraits& convolution) const {
  return (operations & convolution.operation) != 0 && has_shape(convolution);
}

std::string KnownFault::text() const { return std::string(what).append(" (").append(source) + ')'; }

std::span<const KnownFault> known_faults() { return all_faults; }

std::vector<KnownFault> faults_of(Version release, std::span<const int> architectures) {
  std::vector<KnownFault> found;
  for (const KnownFault& fault : all_faults) {
    if (fault.is_in(release) && fault.counts_on(architectures)) found.push_back(fault);
  }
  return found;
}

}  // namespace cudnnshim::loader
