// Releases of cuDNN that are known to compute something wrongly, and to report no error.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/version.h"

namespace cudnnshim::loader {

// What a fault may depend on.
struct ConvolutionTraits {
  enum class Precision { other, sixteen_bits, tf32 };

  int spatial_rank = 0;
  Precision precision = Precision::other;
  bool is_channels_last = false;
  bool is_pointwise = false;  // The filter has size 1 in every spatial dimension.
};

struct KnownFault {
  Version first;
  Version fixed;   // The first release without it.
  int oldest_gpu;  // As in GpuCode. 0 unless its source, or the hardware, rules older ones out.
  std::string_view what;
  std::string_view source;
  bool (*covers)(const ConvolutionTraits& convolution);

  [[nodiscard]] bool is_in(Version release) const;
  // With no GPU known, any may be there.
  [[nodiscard]] bool concerns(std::span<const int> architectures) const;
  // A sentence without its full stop: which releases, what, and the source.
  [[nodiscard]] std::string text() const;
};

// In the order of their first releases.
std::span<const KnownFault> known_faults();

// Those of a release that concern any of these GPUs, such as Gpus::architectures.
std::vector<KnownFault> faults_of(Version release, std::span<const int> architectures);

}  // namespace cudnnshim::loader
