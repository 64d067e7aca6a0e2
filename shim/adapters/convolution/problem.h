// One convolution in one direction, so that what serves all three is written once.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "shim/adapters/convolution/sound_route.h"

namespace cudnnshim::adapters {

template <class Perf>
bool has_succeeded(const Perf& result) {
  return result.status == CUDNN_STATUS_SUCCESS;
}

template <class Perf>
void put_failures_last(std::vector<Perf>& results) {
  std::stable_partition(results.begin(), results.end(), has_succeeded<Perf>);
}

template <Operation operation, class First, class Second, class Last, class PerfType,
          const auto& get_workspace, const auto& get_ranking>
struct ConvolutionProblem {
  using Perf = PerfType;
  using Algo = decltype(Perf::algo);
  using Memory = std::array<const void*, 3>;  // Of `first`, `second` and `last`.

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

  // Of three descriptors, or of their memory.
  static auto input_and_filter(auto& first, auto& second, auto& last) {
    if constexpr (operation == Operation::forward) {
      return std::tie(first, second);
    } else if constexpr (operation == Operation::backward_data) {
      return std::tie(last, first);
    } else {
      return std::tie(first, last);
    }
  }

  [[nodiscard]] Request request(int algo, std::optional<cudnnMathType_t> math,
                                const Memory& memory = {}) const {
    Route asked{convolution, nullptr, nullptr, algo};
    std::tie(asked.input, asked.filter) = input_and_filter(first, second, last);
    std::tie(asked.input_data, asked.weights) = input_and_filter(memory[0], memory[1], memory[2]);
    return {operation, handle, data(), asked, math, true};
  }

  [[nodiscard]] ConvolutionProblem on(const Route& route) const {
    ConvolutionProblem routed{handle, first, second, route.convolution, last};
    input_and_filter(routed.first, routed.second, routed.last) =
        std::tie(route.input, route.filter);
    return routed;
  }

  static Memory on(const Route& route, Memory memory) {
    input_and_filter(memory[0], memory[1], memory[2]) = std::tie(route.input_data, route.weights);
    return memory;
  }

  // For the backend's calls that take only descriptors, and then `rest`.
  template <class Call, class... Rest>
  Status ask(const Route& route, const Call& call, Rest... rest) const {
    const ConvolutionProblem p = on(route);
    return call(handle, p.first, p.second, p.convolution, p.last, rest...);
  }

  Status workspace(Algo algo, size_t* size, std::optional<cudnnMathType_t> math = {}) const {
    return by_any_route(request(algo, math), [&](const Route& route) {
      return ask(route, get_workspace, route.algorithm_as<Algo>(), size);
    });
  }

  // All that `search` finds, on the first route where anything runs. A client's own count comes
  // later, when unusable results are gone.
  template <class Search>
  [[nodiscard]] std::vector<Perf> results_of(Search search, const Memory& memory = {}) const {
    constexpr int room = 32;  // Every algorithm under every math type.
    std::vector<Perf> results;
    Status searched{};
    by_any_route(request(Route::any_algorithm, {}, memory), [&](const Route& route) {
      results.assign(room, {});
      int count = 0;
      searched = search(route, room, &count, results.data());
      if (searched != CUDNN_STATUS_SUCCESS) return searched;
      results.resize(static_cast<size_t>(std::clamp(count, 0, room)));
      for (Perf& result : results) result.status = modern_status(result.status);
      return std::ranges::any_of(results, has_succeeded<Perf>) ? searched
                                                               : CUDNN_STATUS_NOT_SUPPORTED;
    });
    check(searched);
    return results;
  }

  template <class Call>
  [[nodiscard]] std::vector<Perf> results_from(const Call& call) const {
    return results_of(
        [&](const Route& route, auto... output) { return ask(route, call, output...); });
  }

  [[nodiscard]] std::vector<Perf> ranking() const { return results_from(get_ranking); }
};

using Forward =
    ConvolutionProblem<Operation::forward, Tensor, Filter, Tensor, cudnnConvolutionFwdAlgoPerf_t,
                       real::cudnnGetConvolutionForwardWorkspaceSize,
                       real::cudnnGetConvolutionForwardAlgorithm_v7>;
using BackwardData = ConvolutionProblem<Operation::backward_data, Filter, Tensor, Tensor,
                                        cudnnConvolutionBwdDataAlgoPerf_t,
                                        real::cudnnGetConvolutionBackwardDataWorkspaceSize,
                                        real::cudnnGetConvolutionBackwardDataAlgorithm_v7>;
using BackwardFilter = ConvolutionProblem<Operation::backward_filter, Tensor, Tensor, Filter,
                                          cudnnConvolutionBwdFilterAlgoPerf_t,
                                          real::cudnnGetConvolutionBackwardFilterWorkspaceSize,
                                          real::cudnnGetConvolutionBackwardFilterAlgorithm_v7>;

}  // namespace cudnnshim::adapters
