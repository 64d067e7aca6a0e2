// One convolution in one direction, so that algorithm choice is written once for all three.
#pragma once

#include <algorithm>
#include <vector>

#include "shim/adapters/convolution/descriptor.h"

namespace cudnnshim::adapters {

template <class Perf>
void put_failures_last(std::vector<Perf>& results) {
  std::stable_partition(results.begin(), results.end(),
                        [](const Perf& result) { return result.status == CUDNN_STATUS_SUCCESS; });
}

template <class First, class Second, class Last, class PerfType, const auto& get_workspace,
          const auto& get_ranking>
struct ConvolutionProblem {
  using Perf = PerfType;
  using Algo = decltype(Perf::algo);

  // In the order that cuDNN takes them.
  Handle handle;
  First first;
  Second second;
  Convolution convolution;
  Last last;

  [[nodiscard]] Tensor data() const {
    if constexpr (std::is_same_v<First, Tensor>) {
      return first;
    } else {
      return second;
    }
  }

  Status workspace(Convolution effective, Algo algo, size_t* size) const {
    return get_workspace(handle, first, second, effective, last, algo, size);
  }

  // All that `search` finds. A client's own count comes later, when unusable results are gone.
  template <class Search>
  [[nodiscard]] std::vector<Perf> results_of(Search search) const {
    constexpr int room = 32;  // Every algorithm under every math type.
    std::vector<Perf> results(room);
    int count = 0;
    check(search(EffectiveConvolution(convolution, data()), room, &count, results.data()));
    results.resize(static_cast<size_t>(std::clamp(count, 0, room)));
    for (Perf& result : results) result.status = modern_status(result.status);
    return results;
  }

  // For the calls that take only descriptors.
  template <class Call>
  [[nodiscard]] std::vector<Perf> results_from(const Call& call) const {
    return results_of([&](Convolution effective, auto... output) {
      return call(handle, first, second, effective, last, output...);
    });
  }

  [[nodiscard]] std::vector<Perf> ranking() const { return results_from(get_ranking); }
};

using Forward = ConvolutionProblem<Tensor, Filter, Tensor, cudnnConvolutionFwdAlgoPerf_t,
                                   real::cudnnGetConvolutionForwardWorkspaceSize,
                                   real::cudnnGetConvolutionForwardAlgorithm_v7>;
using BackwardData = ConvolutionProblem<Filter, Tensor, Tensor, cudnnConvolutionBwdDataAlgoPerf_t,
                                        real::cudnnGetConvolutionBackwardDataWorkspaceSize,
                                        real::cudnnGetConvolutionBackwardDataAlgorithm_v7>;
using BackwardFilter =
    ConvolutionProblem<Tensor, Tensor, Filter, cudnnConvolutionBwdFilterAlgoPerf_t,
                       real::cudnnGetConvolutionBackwardFilterWorkspaceSize,
                       real::cudnnGetConvolutionBackwardFilterAlgorithm_v7>;

}  // namespace cudnnshim::adapters
