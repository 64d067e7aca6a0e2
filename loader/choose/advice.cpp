#include "loader/choose/advice.h"

#include <algorithm>
#include <array>
#include <optional>

#include "loader/choose/known_faults.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"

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

// The first release after all faults that concern these GPUs, if there are any.
std::optional<Version> first_sound_release(const Gpus& gpus) {
  std::optional<Version> first;
  for (const KnownFault& fault : known_faults()) {
    if (!fault.concerns(gpus.architectures)) continue;
    if (!first || fault.fixed.encode() > first->encode()) first = fault.fixed;
  }
  return first;
}

// The limit, lowered below each fault that the releases up to it include.
Version sound_limit(Version limit, const Gpus& gpus) {
  for (const KnownFault& fault : known_faults()) {
    if (fault.concerns(gpus.architectures) && fault.first.encode() < limit.encode()) {
      limit = fault.first;
    }
  }
  return limit;
}

std::string short_text(Version version) {
  return version.patch == 0 ? dotted(version.major, version.minor) : version.text();
}

Fitting described(const Release& release, const Gpus& gpus, Version oldest) {
  const std::string cuda = std::to_string(release.cuda_major);
  const auto with_range = [&](const std::string& summary, const std::string& range) {
    return Fitting{summary, "\"nvidia-cudnn-cu" + cuda + range + '"',
                   "\"cudnn" + range + "\" \"cuda-version=" + cuda + '"',
                   release.last_major != 0 ? release.last_major : 9, release.cuda_major};
  };
  if (release.last_major == 0) {
    const Version floor = std::max(oldest, first_sound_release(gpus).value_or(Version{}));
    return with_range("cuDNN 9 for CUDA " + cuda + " fits",
                      floor.major != 0 ? ">=" + short_text(floor) : "");
  }
  const std::string last =
      "cuDNN " + dotted(release.last_major, release.last_minor) + " for CUDA " + cuda;
  const Version end{release.last_major, release.last_minor + 1, 0};
  const Version limit = sound_limit(end, gpus);
  // A client that takes no sound release still needs one.
  const std::string range = (oldest.major != 0 ? ">=" + short_text(oldest) + ',' : "") + '<' +
                            short_text(oldest < limit ? limit : end);
  if (release.cuda_major < 11) return {last + " fits", "", "\"cudnn" + range + '"', 7, 10};
  const std::string caution =
      limit == end ? "" : ", but from " + short_text(limit) + " on some convolutions can be wrong";
  return with_range(last + " is the last that fits" + caution, range);
}

}  // namespace

Fitting fitting_release(const Gpus& gpus, int clients_cuda, Version oldest) {
  // With no driver to ask, the CUDA that most drivers run.
  const int cuda = gpus.cuda_major != 0 ? gpus.cuda_major : std::max(12, clients_cuda);
  const auto fits = [&](const Release& release) {
    const bool is_new_enough =
        release.last_major == 0 || Version{release.last_major, release.last_minor + 1} > oldest;
    return release.cuda_major <= cuda && is_new_enough &&
           std::ranges::all_of(gpus.architectures,
                               [&](int gpu) { return gpu >= release.oldest_gpu; });
  };
  const auto* release = std::ranges::find_if(releases, [&](const Release& each) {
    return each.cuda_major == clients_cuda && clients_cuda >= 11 && fits(each);
  });
  if (release == releases.end()) release = std::ranges::find_if(releases, fits);
  if (release != releases.end()) return described(*release, gpus, oldest);
  const std::string from = oldest.major != 0 ? short_text(oldest) : "7.6";
  return {"No cuDNN from " + from + " on fits this GPU and driver", "", ""};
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

int oldest_gpu_of(int cuda_major) {
  return cuda_major >= 13 ? 75 : cuda_major == 12 ? 50 : cuda_major == 11 ? 35 : 0;
}

std::string cublas_package(int cuda_major) {
  return cuda_library(library_name("cublas", cuda_major))->package_in(cuda_major);
}

std::string advice_for(const Gpus& gpus) {
  const Fitting fitting = fitting_release(gpus);
  return fitting.summary + (fitting.pip.empty() ? "" : ": pip install " + fitting.pip);
}

}  // namespace cudnnshim::loader
