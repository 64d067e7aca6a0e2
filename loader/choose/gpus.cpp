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

  template <class... Arguments>
  std::string text(const char* function, Arguments... arguments) const {
    std::array<char, 128> answer{};
    return succeeds(function, arguments..., answer.data(), unsigned{answer.size() - 1})
               ? answer.data()
               : "";
  }

 private:
  os::Module module_;
};

// From NVIDIA's support matrices, newest first.
struct Release {
  int last_major, last_minor;  // 0 while releases continue.
  int cuda_major;
  int oldest_gpu;
};
constexpr std::array<Release, 6> releases{{{0, 0, 13, 75},
                                           {0, 0, 12, 75},
                                           {9, 10, 12, 50},
                                           {9, 10, 11, 50},
                                           {8, 7, 11, 35},
                                           {7, 6, 10, 30}}};

std::string dotted(int major, int minor) {
  return std::to_string(major) + '.' + std::to_string(minor);
}

Fitting described(const Release& release) {
  const std::string cuda = std::to_string(release.cuda_major);
  const std::string wheel = "nvidia-cudnn-cu" + cuda;
  const std::string for_cuda = " \"cuda-version=" + cuda + '"';
  if (release.last_major == 0)
    return {"cuDNN 9 for CUDA " + cuda + " fits", wheel, "cudnn" + for_cuda};
  const std::string last =
      "cuDNN " + dotted(release.last_major, release.last_minor) + " for CUDA " + cuda;
  const std::string limit = '<' + dotted(release.last_major, release.last_minor + 1) + '"';
  if (release.cuda_major < 11) return {last + " fits", "", "\"cudnn" + limit};
  return {last + " is the last that fits", '"' + wheel + limit, "\"cudnn" + limit + for_cuda};
}

}  // namespace

std::string capability(int architecture) { return dotted(architecture / 10, architecture % 10); }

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
  gpus.driver = nvml.text("nvmlSystemGetDriverVersion");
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
    gpus.names.push_back(nvml.text("nvmlDeviceGetName", device));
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

Fitting fitting_release(const Gpus& gpus) {
  // With no driver to ask, the CUDA that most drivers run.
  const int cuda = gpus.cuda_major != 0 ? gpus.cuda_major : 12;
  const auto fits = [&](const Release& release) {
    return release.cuda_major <= cuda && std::ranges::all_of(gpus.architectures, [&](int gpu) {
             return gpu >= release.oldest_gpu;
           });
  };
  const auto* release = std::ranges::find_if(releases, fits);
  return release != releases.end()
             ? described(*release)
             : Fitting{"No cuDNN from 7.6 on fits this GPU and driver", "", ""};
}

std::string explain_misfit(const GpuCode& code, const Gpus& gpus) {
  const Fit fit = fit_of(code, gpus);
  if (fit < Fit::driver_too_old) return {};
  return fit == Fit::gpu_too_old
             ? "needs a GPU of compute capability " + capability(*code.native.begin()) +
                   " or later, and this one has " + capability(std::ranges::max(gpus.architectures))
             : "needs a newer driver: this one runs CUDA " +
                   dotted(gpus.cuda_major, gpus.cuda_minor);
}

std::string cublas_package(int cuda_major) {
  const std::string cuda = std::to_string(cuda_major);
  return cuda_major <= 12 ? "nvidia-cublas-cu" + cuda : "nvidia-cublas~=" + cuda + ".0";
}

}  // namespace cudnnshim::loader
