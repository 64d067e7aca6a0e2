// Which cuDNN to get for a machine. Every message that recommends one takes it from here.
#pragma once

#include <optional>
#include <string>

#include "loader/choose/gpus.h"
#include "loader/formats/version.h"

namespace cudnnshim::loader {

// From the oldest to just before the end. A zero is no bound.
struct Releases {
  static Releases only(Version release) {
    return {release, {release.major, release.minor, release.patch + 1}};
  }
  // From "9", "9.16", "9.16.0" or a wheel's "9.16.0.29".
  static std::optional<Releases> parse(std::string_view typed);
  [[nodiscard]] bool has(Version release) const {
    return release >= oldest && (end.major == 0 || release < end) &&
           Version{release.major, release.minor} != skipped;
  }
  [[nodiscard]] int newest_major() const;
  // As pip and conda take it after a name.
  [[nodiscard]] std::string text() const;
  bool operator==(const Releases&) const = default;

  Version oldest, end;
  Version skipped{};  // A minor between them that is left out.
};

// The newest cuDNN for a GPU and a driver. The specs admit no release with a known fault there.
struct Fitting {
  std::string summary;  // "cuDNN 8.7 for CUDA 11 is the newest that works here"
  std::string pip;      // Package specs, ready for a shell. Empty where there is none.
  std::string conda;
  int major = 0;  // 0 where none fits. The summary then says which two needs conflict.
  int cuda_major = 0;
  bool can_fetch = false;       // From NVIDIA, as a wheel or an archive.
  Releases sound{}, allowed{};  // Those of the specs, and all that run.
  bool has_sound = false;       // Or else the specs admit all that run.
};
// A client's CUDA major is kept to where a release for it fits. `wanted` are those that it takes.
Fitting fitting_release(const Gpus& gpus, int clients_cuda = 0, Releases wanted = {});

// Whether PyPI has one of them for this system.
bool has_wheel(int cuda_major, Releases releases);

// Roughly, of the newest.
int download_megabytes(int cuda_major, Releases releases);

// The oldest GPU that a CUDA major has code for.
int oldest_gpu_of(int cuda_major);

// Why code does not run here. Empty when it runs.
std::string explain_misfit(const GpuCode& code, const Gpus& gpus);

// For pip.
std::string cublas_package(int cuda_major);

// The summary, and the pip command where there is one.
std::string advice_for(const Gpus& gpus);

}  // namespace cudnnshim::loader
