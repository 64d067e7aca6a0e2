#include "loader/choose/known_faults.h"

#include <algorithm>
#include <array>

namespace cudnnshim::loader {
namespace {

using Precision = ConvolutionTraits::Precision;

constexpr std::array<KnownFault, 2> all_faults{{
    // The releases and the cases are those that PyTorch's use_cudnn avoids, on every GPU.
    {.first = {9, 8, 0},
     .fixed = {9, 15, 0},
     .oldest_gpu = 0,
     .what = "3-D convolutions of half or bfloat16 data in NCDHW layout",
     .source = "https://github.com/pytorch/pytorch/issues/163539",
     .covers =
         [](const ConvolutionTraits& c) {
           return c.spatial_rank == 3 && c.precision == Precision::sixteen_bits &&
                  !c.is_channels_last && !c.is_pointwise;
         }},
    // Its source gives no narrower cases. TF32 came with compute capability 8.0.
    {.first = {9, 10, 2},
     .fixed = {9, 16, 0},
     .oldest_gpu = 80,
     .what = "3-D convolutions of float data in TF32",
     .source = "https://github.com/pytorch/pytorch/pull/167024",
     .covers =
         [](const ConvolutionTraits& c) {
           return c.spatial_rank == 3 && c.precision == Precision::tf32;
         }},
}};

}  // namespace

bool KnownFault::is_in(Version release) const {
  return release.encode() >= first.encode() && release.encode() < fixed.encode();
}

bool KnownFault::concerns(std::span<const int> architectures) const {
  return architectures.empty() || std::ranges::max(architectures) >= oldest_gpu;
}

std::string KnownFault::text() const {
  return ("cuDNN from " + first.text() + " and before " + fixed.text() + " can compute ")
      .append(what)
      .append(" wrongly, with no error (")
      .append(source)
      .append(")");
}

std::span<const KnownFault> known_faults() { return all_faults; }

std::vector<KnownFault> faults_of(Version release, std::span<const int> architectures) {
  std::vector<KnownFault> found;
  for (const KnownFault& fault : all_faults) {
    if (fault.is_in(release) && fault.concerns(architectures)) found.push_back(fault);
  }
  return found;
}

}  // namespace cudnnshim::loader
