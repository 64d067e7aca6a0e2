// The faults of the backend that the client cannot know of. One that is told the real version can
// avoid them by itself, so nothing is done for it.
#pragma once

#include <array>

#include "loader/choose/known_faults.h"
#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

using loader::ConvolutionTraits;
using loader::KnownFault;
using Faults = std::vector<const KnownFault*>;

// A convolution, as either API describes it.
struct ConvolutionOutline {
  using Sizes = std::array<int64_t, CUDNN_DIM_MAX>;

  ConvolutionTraits::Operation operation{};
  cudnnDataType_t type{};
  int rank = 0;
  Sizes input{};
  int64_t channel_stride = 0;
  int64_t channels_in_group = 0;
};

// Those that cover it on this machine's GPUs.
Faults hidden_faults_of(const ConvolutionOutline& convolution);

// Why a call is refused, and what helps.
std::string reason_for(const KnownFault& fault);

}  // namespace cudnnshim::adapters
