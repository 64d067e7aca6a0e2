// Releases of cuDNN that are known to compute something wrongly. docs/faults.md shows the table.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/version.h"

namespace cudnnshim::loader {

// What a fault may depend on.
struct ConvolutionTraits {
  // Each has engines of its own, which are numbered from 0.
  enum Operation { forward = 1, backward_data = 2, backward_filter = 4, fused = 8 };
  enum class Data { other, sixteen_bits, single };

  Operation operation = forward;
  Data data = Data::other;
  int spatial_rank = 0;
  bool is_grouped = false;
  bool is_depthwise = false;
  bool is_channels_last = false;
  bool is_huge = false;  // Its input has more elements than an int counts.
};

// An algorithm of the legacy API does not tell its engine, so there a whole class is avoided.
enum class Detour { none_needed, fma_math, first_algorithm, unfused, refusal };

struct KnownFault {
  static constexpr int any_gpu = 1000;
  static constexpr int every_engine = -1;
  static constexpr int tensor_core_engines = -2;

  Version first;
  Version fixed;                             // The first release without it, or zero.
  int oldest_gpu = 0, newest_gpu = any_gpu;  // As in GpuCode.
  int operations;
  bool (*has_shape)(const ConvolutionTraits& convolution);
  int engine;  // CUDNN_ATTR_ENGINE_GLOBAL_INDEX
  Detour detour;
  std::string_view what;
  std::string_view source;

  [[nodiscard]] bool is_fixed() const { return fixed.major != 0; }
  [[nodiscard]] bool is_in(Version release) const;
  // With no GPU known, any may be there.
  [[nodiscard]] bool concerns(std::span<const int> architectures) const;
  // Whether it is a reason to take another release. For GPUs that are not known, one of a few old
  // or particular ones is not: the other release may not run on them.
  [[nodiscard]] bool counts_on(std::span<const int> architectures) const;
  [[nodiscard]] bool covers(const ConvolutionTraits& convolution) const;
  // What, and the source.
  [[nodiscard]] std::string text() const;
};

// In the order of their first releases.
std::span<const KnownFault> known_faults();

// Those of a release that count on these GPUs. A release with none is sound.
std::vector<KnownFault> faults_of(Version release, std::span<const int> architectures);

}  // namespace cudnnshim::loader
