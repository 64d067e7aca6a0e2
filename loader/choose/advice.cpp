#include "loader/choose/advice.h"

#include <algorithm>
#include <array>

namespace cudnnshim::loader {
namespace {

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

std::string advice_for(const Gpus& gpus) {
  const Fitting fitting = fitting_release(gpus);
  return fitting.summary + (fitting.pip.empty() ? "" : ": pip install " + fitting.pip);
}

}  // namespace cudnnshim::loader
