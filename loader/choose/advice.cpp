#include "loader/choose/advice.h"

#include <algorithm>
#include <array>

#include "loader/choose/known_faults.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

// From NVIDIA's support matrices, newest first.
struct Release {
  int last_major, last_minor;  // 0 while releases continue.
  int cuda_major;
  int oldest_gpu, newest_gpu;  // The newest is 0 where later GPUs work too.
  Version first;               // For that CUDA.
};
constexpr std::array<Release, 6> releases{{{0, 0, 13, 75, 0, {9, 12}},
                                           {0, 0, 12, 75, 0, {8, 8}},
                                           {9, 10, 12, 50, 0, {8, 8}},
                                           {9, 10, 11, 50, 90, {8, 0}},
                                           {8, 7, 11, 35, 90, {8, 0}},
                                           {7, 6, 10, 30, 75, {7, 0}}}};

// The first release that supports the GPUs from each compute capability on.
constexpr std::array<std::pair<int, Version>, 2> first_releases{{{100, {9, 7}}, {89, {8, 6}}}};

// Of the wheels for x86-64 Linux, each from that release on. The others are within a fifth.
struct Size {
  int cuda_major;
  Version from;
  int megabytes;
};
constexpr auto sizes = std::to_array<Size>({{13, {9, 21}, 510},
                                            {13, {}, 350},
                                            {12, {9, 21}, 720},
                                            {12, {9, 11}, 650},
                                            {12, {9, 7}, 720},
                                            {12, {9, 2}, 570},
                                            {12, {}, 700},
                                            {11, {9, 8}, 400},
                                            {11, {9, 2}, 540},
                                            {11, {}, 710}});

std::string dotted(int major, int minor) {
  return std::to_string(major) + '.' + std::to_string(minor);
}

// The newest stretch of them that has no known fault on these GPUs. It may be empty.
Releases sound_among(Releases releases, const Gpus& gpus) {
  // The latest first, since each may move the end into the one before.
  for (size_t i = known_faults().size(); i-- > 0;) {
    const KnownFault& fault = known_faults()[i];
    const bool has_end = releases.end.major != 0;
    if (!fault.counts_on(gpus.architectures) || fault.fixed <= releases.oldest ||
        (has_end && fault.first >= releases.end)) {
      continue;
    }
    const Version minor{fault.first.major, fault.first.minor};
    if (has_end && fault.fixed >= releases.end) {
      releases.end = fault.first;
    } else if (releases.skipped.major == 0 &&
               fault.fixed == Version{minor.major, minor.minor + 1}) {
      releases.skipped = minor;
    } else {
      releases.oldest = fault.fixed;
    }
  }
  return releases;
}

std::string short_text(Version version) {
  return version.patch == 0 ? dotted(version.major, version.minor) : version.text();
}

Fitting described(const Release& release, const Gpus& gpus, Releases allowed) {
  const std::string cuda = std::to_string(release.cuda_major);
  const bool continues = release.last_major == 0;
  // Only wheels of the last two majors are there to be kept out.
  if (allowed.oldest <= Version{levels.back() - 1}) allowed.oldest = {};
  const Version end{release.last_major, release.last_minor + 1};
  if (!continues && (allowed.end.major == 0 || end < allowed.end)) allowed.end = end;
  const int major = allowed.newest_major();
  const Releases without_faults = sound_among(allowed, gpus);
  const bool has_sound =
      without_faults.end.major == 0 || without_faults.oldest < without_faults.end;
  // A client that takes no sound release still needs one.
  const Releases sound = has_sound ? without_faults : allowed;
  const bool is_last = major == release.last_major;
  std::string summary =
      "cuDNN " + (is_last ? dotted(major, release.last_minor) : std::to_string(major)) +
      " for CUDA " + cuda + (is_last ? " is the newest that works here" : " is recommended");
  const std::string range = sound.text();
  if (release.cuda_major < 11)
    return {summary, "", "\"cudnn" + range + '"', major, release.cuda_major};

  if (without_faults.end != allowed.end) {
    summary += ", but " + short_text(without_faults.end) +
               " and later have a known bug that can give wrong results";
  }
  return {summary,
          has_wheel(release.cuda_major, sound) ? "\"nvidia-cudnn-cu" + cuda + range + '"' : "",
          "\"cudnn" + range + "\" \"cuda-version=" + cuda + '"',
          major,
          release.cuda_major,
          true,
          sound,
          allowed,
          has_sound};
}

bool runs_on(const Release& release, const Gpus& gpus) {
  return std::ranges::all_of(gpus.architectures, [&](int gpu) {
    return gpu >= release.oldest_gpu && (release.newest_gpu == 0 || gpu <= release.newest_gpu);
  });
}

bool reaches(const Release& release, Version oldest) {
  return release.last_major == 0 || Version{release.last_major, release.last_minor + 1} > oldest;
}

std::string conflict(const Gpus& gpus, Version oldest) {
  const auto* last =
      std::ranges::find_if(releases, [&](const Release& each) { return runs_on(each, gpus); });
  const std::string needed =
      "No cuDNN can work here: " +
      (oldest.major > 7 ? "the program requires " + short_text(oldest) : "cudnnshim requires 7.6") +
      " or later, but ";
  if (last == releases.end() || !reaches(*last, oldest)) {
    return needed + "this GPU (compute capability " +
           capability(std::ranges::min(gpus.architectures)) + ") is " +
           (last == releases.end()
                ? "too old for that"
                : "only supported up to " + dotted(last->last_major, last->last_minor));
  }
  return needed + "that needs a newer NVIDIA driver: this one supports CUDA up to " +
         dotted(gpus.cuda_major, gpus.cuda_minor);
}

}  // namespace

std::optional<Releases> Releases::parse(std::string_view typed) {
  std::string text = lower_case(unwrapped(typed));
  if (text.starts_with('v')) text.erase(0, 1);
  if (text.ends_with(".*") || text.ends_with(".x")) text.resize(text.size() - 2);
  const auto dots = std::ranges::count(text, '.');
  const std::optional<Version> first = Version::parse(dots == 0 ? text + ".0" : text);
  if (!first) return std::nullopt;
  if (dots > 1) return only(*first);
  return Releases{*first,
                  dots == 0 ? Version{first->major + 1} : Version{first->major, first->minor + 1}};
}

int Releases::newest_major() const {
  if (end.major == 0) return levels.back();
  return end == Version{end.major} ? end.major - 1 : end.major;
}

std::string Releases::text() const {
  if (*this == only(oldest)) return "==" + oldest.text() + ".*";
  std::vector<std::string> bounds;
  if (oldest.major != 0) bounds.push_back(">=" + short_text(oldest));
  if (skipped.major != 0) bounds.push_back("!=" + short_text(skipped) + ".*");
  if (end.major != 0) bounds.push_back('<' + short_text(end));
  return joined(bounds, ",");
}

Fitting fitting_release(const Gpus& gpus, int clients_cuda, Releases wanted) {
  Version& oldest = wanted.oldest;
  for (const auto& [gpu, first] : first_releases) {
    if (std::ranges::any_of(gpus.architectures, [from = gpu](int each) { return each >= from; }))
      oldest = std::max(oldest, first);
  }
  // With no driver to ask, the CUDA that most drivers run.
  const int cuda = gpus.cuda_major != 0 ? gpus.cuda_major : std::max(12, clients_cuda);
  const auto fits = [&](const Release& release) {
    return release.cuda_major <= cuda && reaches(release, oldest) && runs_on(release, gpus) &&
           (wanted.end.major == 0 || std::max(oldest, release.first) < wanted.end);
  };
  const auto* release = std::ranges::find_if(releases, [&](const Release& each) {
    return each.cuda_major == clients_cuda && clients_cuda >= 11 && fits(each);
  });
  if (release == releases.end()) release = std::ranges::find_if(releases, fits);
  if (release != releases.end()) return described(*release, gpus, wanted);
  return {conflict(gpus, oldest), "", ""};
}

bool has_wheel(int cuda_major, Releases releases) {
  if (os::is_on_arm && cuda_major < 12) return false;
  const Version first = os::is_on_arm ? Version{9} : os::by_system(Version{8, 5}, Version{8, 9, 4});
  return releases.end.major == 0 || first < releases.end;
}

int download_megabytes(int cuda_major, Releases releases) {
  const auto* size = std::ranges::find_if(sizes, [&](const Size& each) {
    return each.cuda_major <= cuda_major && (releases.end.major == 0 || each.from < releases.end);
  });
  return size != sizes.end() ? size->megabytes : 0;
}

std::string explain_misfit(const GpuCode& code, const Gpus& gpus) {
  const Fit fit = fit_of(code, gpus);
  if (fit < Fit::driver_too_old) return {};
  if (fit == Fit::gpu_too_new) {
    return "supports GPUs up to compute capability " + capability(*code.native.rbegin()) +
           ", but this GPU has " + capability(std::ranges::min(gpus.architectures));
  }
  return fit == Fit::gpu_too_old
             ? "requires compute capability " + capability(*code.native.begin()) +
                   " or later, but this GPU has " + capability(std::ranges::max(gpus.architectures))
             : "needs a newer NVIDIA driver: this one supports CUDA up to " +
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
  return fitting.summary +
         (fitting.pip.empty() ? "" : ". To install it: pip install " + fitting.pip);
}

}  // namespace cudnnshim::loader
