// The Get*Algorithm calls that 8 removed: one algorithm, by preference and workspace limit.
#include <limits>

#include "shim/adapters/convolution/problem.h"

namespace cudnnshim::adapters {
namespace {

// The three preference enums have the same values.
size_t workspace_limit(int preference, size_t stated) {
  switch (preference) {
    case CUDNN_CONVOLUTION_FWD_NO_WORKSPACE:
      return 0;
    case CUDNN_CONVOLUTION_FWD_PREFER_FASTEST:
      return std::numeric_limits<size_t>::max();
    case CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT:
      return stated;
    default:
      throw Failure(CUDNN_STATUS_BAD_PARAM);
  }
}

// The ranking mixes math types and includes failures, so it only gives the order. Whether an
// algorithm fits is asked again, just as the client is about to ask.
template <class Problem>
Status choose(const Problem& problem, size_t limit, typename Problem::Algo* chosen) {
  require_non_null(chosen);
  auto ranking = problem.ranking();
  put_failures_last(ranking);

  for (const auto& result : ranking) {
    size_t size = 0;
    if (level_knows(result.algo) && problem.workspace(result.algo, &size) == CUDNN_STATUS_SUCCESS &&
        size <= limit) {
      *chosen = result.algo;
      return CUDNN_STATUS_SUCCESS;
    }
  }
  refuse("no algorithm runs this convolution within the workspace limit");
}

}  // namespace

Status choose_forward(Handle handle, Tensor x, Filter w, Convolution convolution, Tensor y,
                      cudnnConvolutionFwdPreference_t preference, size_t limit,
                      Forward::Algo* algo) {
  return choose(Forward{handle, x, w, convolution, y}, workspace_limit(preference, limit), algo);
}

Status choose_backward_data(Handle handle, Filter w, Tensor dy, Convolution convolution, Tensor dx,
                            cudnnConvolutionBwdDataPreference_t preference, size_t limit,
                            BackwardData::Algo* algo) {
  return choose(BackwardData{handle, w, dy, convolution, dx}, workspace_limit(preference, limit),
                algo);
}

Status choose_backward_filter(Handle handle, Tensor x, Tensor dy, Convolution convolution,
                              Filter dw, cudnnConvolutionBwdFilterPreference_t preference,
                              size_t limit, BackwardFilter::Algo* algo) {
  return choose(BackwardFilter{handle, x, dy, convolution, dw}, workspace_limit(preference, limit),
                algo);
}

}  // namespace cudnnshim::adapters
