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
  const bool continues = release.last_major == 0;
  const int major = continues ? levels.back() : release.last_major;
  // Only wheels of the last two majors are there to be kept out.
  if (oldest <= Version{levels.back() - 1}) oldest = {};
  const Releases allowed{oldest, continues ? Version{} : Version{major, release.last_minor + 1}};
  Releases sound = allowed;
  std::string summary = "cuDNN " +
                        (continues ? std::to_string(major) : dotted(major, release.last_minor)) +
                        " for CUDA " + cuda;
  if (continues) {
    sound.oldest = std::max(oldest, first_sound_release(gpus).value_or(Version{}));
  } else if (const Version limit = sound_limit(allowed.end, gpus); oldest < limit) {
    sound.end = limit;  // A client that takes no sound release still needs one.
  }
  const std::string range = sound.text();
  if (release.cuda_major < 11)
    return {summary + " fits", "", "\"cudnn" + range + '"', major, release.cuda_major};
  summary += continues ? " fits" : " is the last that fits";
  if (const Version limit = sound_limit(allowed.end, gpus); limit != allowed.end) {
    summary += ", but from " + short_text(limit) + " on some convolutions can be wrong";
  }
  return {summary,
          "\"nvidia-cudnn-cu" + cuda + range + '"',
          "\"cudnn" + range + "\" \"cuda-version=" + cuda + '"',
          major,
          release.cuda_major,
          sound,
          allowed};
}

bool runs_on(const Release& release, const Gpus& gpus) {
  return std::ranges::all_of(gpus.architectures,
                             [&](int gpu) { return gpu >= release.oldest_gpu; });
}

bool reaches(const Release& release, Version oldest) {
  return release.last_major == 0 || Version{release.last_major, release.last_minor + 1} > oldest;
}

std::string conflict(const Gpus& gpus, Version oldest) {
  const auto* last =
      std::ranges::find_if(releases, [&](const Release& each) { return runs_on(each, gpus); });
  const std::string needed =
      "No cuDNN fits: " +
      (oldest.major > 7 ? "the program needs " + short_text(oldest) : "the shim needs 7.6") +
      " or later, and ";
  if (last == releases.end() || !reaches(*last, oldest)) {
    return needed + "a GPU of compute capability " +
           capability(std::ranges::min(gpus.architectures)) + " runs none " +
           (last == releases.end() ? "of those"
                                   : "after " + dotted(last->last_major, last->last_minor));
  }
  return needed + "those need a newer driver than this one, which runs CUDA " +
         dotted(gpus.cuda_major, gpus.cuda_minor);
}

}  // namespace

std::string Releases::text() const {
  if (*this == only(oldest)) return "==" + oldest.text() + ".*";
  const std::string floor = oldest.major != 0 ? ">=" + short_text(oldest) : "";
  return end.major == 0 ? floor : floor + (floor.empty() ? "<" : ",<") + short_text(end);
}

Fitting fitting_release(const Gpus& gpus, int clients_cuda, Version oldest) {
  // With no driver to ask, the CUDA that most drivers run.
  const int cuda = gpus.cuda_major != 0 ? gpus.cuda_major : std::max(12, clients_cuda);
  const auto fits = [&](const Release& release) {
    return release.cuda_major <= cuda && reaches(release, oldest) && runs_on(release, gpus);
  };
  const auto* release = std::ranges::find_if(releases, [&](const Release& each) {
    return each.cuda_major == clients_cuda && clients_cuda >= 11 && fits(each);
  });
  if (release == releases.end()) release = std::ranges::find_if(releases, fits);
  if (release != releases.end()) return described(*release, gpus, oldest);
  return {conflict(gpus, oldest), "", ""};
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
