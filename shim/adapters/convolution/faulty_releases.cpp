#include "shim/adapters/convolution/faulty_releases.h"

#include <limits>

#include "loader/choose/advice.h"
#include "shim/base/lazy.h"

namespace cudnnshim::adapters {
namespace {

struct HiddenFaults {
  Faults all;
  bool needs_detour = false;
};

const HiddenFaults& hidden_faults() {
  static constinit Lazy<HiddenFaults> hidden;
  return hidden.get([] {
    auto faults = std::make_unique<HiddenFaults>();
    const Version release = backend()->version();
    for (const KnownFault& fault : loader::known_faults()) {
      if (!fault.is_in(release) || reported_version() == release) continue;
      faults->all.push_back(&fault);
      faults->needs_detour |= fault.detour != loader::Detour::none_needed;
    }
    return faults;
  });
}

const loader::Gpus& gpus_of_machine() {
  static constinit Lazy<loader::Gpus> gpus;
  return gpus.get([] { return std::make_unique<loader::Gpus>(loader::query_gpus()); });
}

ConvolutionTraits traits_of(const ConvolutionOutline& it) {
  using enum ConvolutionTraits::Data;
  double elements = 1;
  for (int i = 0; i < it.rank; ++i) elements *= static_cast<double>(it.input[i]);
  const bool is_short = it.type == CUDNN_DATA_HALF || it.type == CUDNN_DATA_BFLOAT16;
  const bool is_grouped = it.channels_in_group != it.input[1];
  return {.operation = it.operation,
          .data = it.type == CUDNN_DATA_FLOAT ? single
                  : is_short                  ? sixteen_bits
                                              : other,
          .spatial_rank = it.rank - 2,
          .is_grouped = is_grouped,
          .is_depthwise = is_grouped && it.channels_in_group == 1,
          .is_channels_last = it.channel_stride == 1,
          .is_huge = elements > std::numeric_limits<int>::max()};
}

}  // namespace

bool hides_known_faults(bool in_graph_api) {
  return in_graph_api ? !hidden_faults().all.empty() : hidden_faults().needs_detour;
}

Faults hidden_faults_of(const ConvolutionOutline& convolution) {
  const ConvolutionTraits traits = traits_of(convolution);
  Faults faults;
  for (const KnownFault* fault : hidden_faults().all) {
    if (fault->covers(traits) && fault->concerns(gpus_of_machine().architectures))
      faults.push_back(fault);
  }
  return faults;
}

std::string reason_for(const KnownFault& fault) {
  return backend()->installation().description() + " has a known bug that gives wrong results in " +
         fault.text() + ". This program sees version " + reported_version().text() +
         ", so it cannot work around the bug itself" +
         (fault.is_fixed() ? ". " + advice_for(gpus_of_machine()) : "");
}

}  // namespace cudnnshim::adapters
