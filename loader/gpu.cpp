#include "loader/gpu.h"

#include <algorithm>
#include <array>

namespace cudnnshim::loader {
namespace {

class Nvml {
 public:
  explicit Nvml(os::Module module) : module_(std::move(module)) {}

  template <class... Arguments>
  bool succeeds(const char* function, Arguments... arguments) const {
    const os::Code code = module_.handle != nullptr ? os::symbol(module_, function) : nullptr;
    return code != nullptr && reinterpret_cast<int (*)(Arguments...)>(code)(arguments...) == 0;
  }

 private:
  os::Module module_;
};

// From NVIDIA's support matrices, newest first.
struct Release {
  const char* last;  // Null while releases continue.
  int cuda_major;
  int oldest_gpu;
};
constexpr std::array<Release, 6> releases{{{nullptr, 13, 75},
                                           {nullptr, 12, 75},
                                           {"9.10", 12, 50},
                                           {"9.10", 11, 50},
                                           {"8.7", 11, 35},
                                           {"7.6", 10, 30}}};

std::string dotted(int major, int minor) {
  return std::to_string(major) + '.' + std::to_string(minor);
}

std::string capability(int architecture) { return dotted(architecture / 10, architecture % 10); }

std::string advice(int gpu, int driver_cuda) {
  for (const Release& release : releases) {
    if (gpu < release.oldest_gpu || (driver_cuda != 0 && driver_cuda < release.cuda_major))
      continue;
    const std::string cuda = std::to_string(release.cuda_major);
    const std::string wheel = "nvidia-cudnn-cu" + cuda;
    if (release.last == nullptr) return "cuDNN 9 for CUDA " + cuda + " fits: pip install " + wheel;
    const std::string last = release.last;
    if (release.cuda_major < 11) return "cuDNN " + last + " for CUDA " + cuda + " fits";
    return "cuDNN " + last + " for CUDA " + cuda + " is the last that fits: pip install \"" +
           wheel + "==" + last + ".*\"";
  }
  return "No cuDNN from 7.6 on fits this GPU with this driver";
}

}  // namespace

Gpus query_gpus(const Dependencies& dependencies) {
  const auto file =
      dependencies.locate_elsewhere(os::is_windows ? "nvml.dll" : "libnvidia-ml.so.1");
  const Nvml nvml(file ? os::load(*file) : os::Module{});
  if (!nvml.succeeds("nvmlInit_v2")) return {};

  Gpus gpus;
  // The second form asks the CUDA library, which a compatibility package makes newer than the
  // driver.
  if (int cuda = 0; nvml.succeeds("nvmlSystemGetCudaDriverVersion_v2", &cuda) ||
                    nvml.succeeds("nvmlSystemGetCudaDriverVersion", &cuda)) {
    gpus.cuda_major = cuda / 1000;
    gpus.cuda_minor = cuda % 1000 / 10;
  }
  unsigned count = 0;
  nvml.succeeds("nvmlDeviceGetCount_v2", &count);
  for (unsigned i = 0; i < count; ++i) {
    void* device = nullptr;
    int major = 0;
    int minor = 0;
    if (!nvml.succeeds("nvmlDeviceGetHandleByIndex_v2", i, &device) ||
        !nvml.succeeds("nvmlDeviceGetCudaComputeCapability", device, &major, &minor)) {
      gpus.architectures.clear();  // The unknown one may be the one that fits.
      break;
    }
    gpus.architectures.push_back(major * 10 + minor);
  }
  nvml.succeeds("nvmlShutdown");
  return gpus;
}

Fit fit_of(const GpuCode& code, const Gpus& gpus) {
  const bool are_known = !code.native.empty() && !gpus.architectures.empty();
  const auto is_too_old = [&](int gpu) {
    return gpu < *code.native.begin() && (code.portable.empty() || gpu < *code.portable.begin());
  };
  const auto is_native = [&](int gpu) {
    return std::ranges::any_of(code.native,
                               [&](int built) { return built / 10 == gpu / 10 && built <= gpu; });
  };
  if (are_known && std::ranges::all_of(gpus.architectures, is_too_old)) return Fit::gpu_too_old;
  if (gpus.cuda_major != 0 && code.cuda_major > gpus.cuda_major) return Fit::driver_too_old;
  return !are_known || std::ranges::all_of(gpus.architectures, is_native) ? Fit::native
                                                                          : Fit::partly;
}

std::string explain_misfit(const GpuCode& code, const Gpus& gpus) {
  const Fit fit = fit_of(code, gpus);
  if (fit < Fit::driver_too_old) return {};
  const int gpu =
      gpus.architectures.empty() ? releases[0].oldest_gpu : std::ranges::max(gpus.architectures);
  const std::string cause =
      fit == Fit::gpu_too_old
          ? "needs a GPU of compute capability " + capability(*code.native.begin()) +
                " or later, and this one has " + capability(gpu)
          : "needs a newer driver: this one runs CUDA " + dotted(gpus.cuda_major, gpus.cuda_minor);
  return cause + ". " + advice(gpu, gpus.cuda_major);
}

}  // namespace cudnnshim::loader
