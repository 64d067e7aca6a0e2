// Find* and Get*_v7: lists of results, in the level's own layout, statuses and range.
#include <cstddef>
#include <cstring>
#include <limits>

#include "shim/adapters/convolution/problem.h"
#include "shim/adapters/support/math_type.h"
#include "shim/adapters/support/shape.h"

namespace cudnnshim::adapters {
namespace {

// The math type that the client will set after reading a result. Before 7 it can set none.
cudnnMathType_t client_math(cudnnMathType_t reported) {
  return level_knows(reported) ? reported : CUDNN_DEFAULT_MATH;
}

// Some results were measured under math that this level will not get, TF32 above all. They give
// way to a result under the right math, or else stand for one. Each size is asked for again, just
// as it will be needed: cuDNN 9's own ranking can give too little.
template <class Problem, class Perf>
std::vector<Perf> as_they_will_run(const Problem& problem, const std::vector<Perf>& results,
                                   size_t workspace_limit) {
  const cudnnDataType_t type = shape_of(problem.data()).type;
  const auto has = [](const std::vector<Perf>& list, auto algo, cudnnMathType_t math) {
    return std::ranges::any_of(list, [&](auto& r) { return r.algo == algo && r.mathType == math; });
  };
  std::vector<Perf> kept;
  for (Perf result : results) {
    const cudnnMathType_t math = backend_math(client_math(result.mathType), type);
    if (math != result.mathType) {
      if (has(results, result.algo, math) || has(kept, result.algo, math)) continue;
      result.mathType = math;
      result.memory = 0;
    }
    if (!level_knows(result.algo)) continue;
    if (has_succeeded(result)) {
      size_t needed = 0;
      result.status = problem.workspace(result.algo, &needed, math);
      result.memory = std::max(result.memory, needed);
      if (has_succeeded(result) && result.memory > workspace_limit) {
        result.status = CUDNN_STATUS_ALLOC_FAILED;
      }
    }
    kept.push_back(result);
  }
  put_failures_last(kept);
  return kept;
}

// The client's array, whose elements end before `determinism` up to level 5.
class ClientResults {
 public:
  ClientResults(int capacity, int* count, void* array)
      : capacity_(capacity), count_(count), array_(static_cast<char*>(array)) {
    require_non_null(count, array);
    require(capacity > 0);
  }

  template <class Problem, class Perf>
  [[nodiscard]] Status fill(const Problem& problem, std::vector<Perf> results,
                            size_t workspace_limit = std::numeric_limits<size_t>::max()) const {
    results = as_they_will_run(problem, results, workspace_limit);
    const size_t stride = level() <= 5 ? offsetof(Perf, determinism) : sizeof(Perf);
    *count_ = std::min(capacity_, static_cast<int>(results.size()));
    for (size_t i = 0; i < static_cast<size_t>(*count_); ++i) {
      results[i].status = status_at(level(), results[i].status);
      results[i].mathType = client_math(results[i].mathType);
      std::memcpy(array_ + i * stride, &results[i], stride);
    }
    return CUDNN_STATUS_SUCCESS;
  }

  template <class Problem>
  [[nodiscard]] Status rank(const Problem& problem) const {
    return fill(problem, problem.ranking());
  }

  template <class Problem, class Call>
  [[nodiscard]] Status find(const Problem& problem, const Call& call) const {
    return fill(problem, problem.results_from(call));
  }

  template <class Problem, class Call>
  Status find_ex(const Problem& problem, const Call& call, const void* first, const void* second,
                 void* last, void* workspace, size_t workspace_size) const {
    const typename Problem::Memory memory{first, second, last};
    const auto search = [&](const Route& route, auto... output) {
      const Problem p = problem.on(route);
      const auto m = Problem::on(route, memory);
      return call(p.handle, p.first, m[0], p.second, m[1], p.convolution, p.last,
                  const_cast<void*>(m[2]), output..., workspace, workspace_size);
    };
    return fill(problem, problem.results_of(search, memory), workspace_size);
  }

 private:
  int capacity_;
  int* count_;
  char* array_;
};

}  // namespace

Status rank_forward(Handle handle, Tensor x, Filter w, Convolution convolution, Tensor y,
                    int capacity, int* count, Forward::Perf* results) {
  return ClientResults(capacity, count, results).rank(Forward{handle, x, w, convolution, y});
}

Status rank_backward_data(Handle handle, Filter w, Tensor dy, Convolution convolution, Tensor dx,
                          int capacity, int* count, BackwardData::Perf* results) {
  return ClientResults(capacity, count, results).rank(BackwardData{handle, w, dy, convolution, dx});
}

Status rank_backward_filter(Handle handle, Tensor x, Tensor dy, Convolution convolution, Filter dw,
                            int capacity, int* count, BackwardFilter::Perf* results) {
  return ClientResults(capacity, count, results)
      .rank(BackwardFilter{handle, x, dy, convolution, dw});
}

Status find_forward(Handle handle, Tensor x, Filter w, Convolution convolution, Tensor y,
                    int capacity, int* count, Forward::Perf* results) {
  return ClientResults(capacity, count, results)
      .find(Forward{handle, x, w, convolution, y}, real::cudnnFindConvolutionForwardAlgorithm);
}

Status find_backward_data(Handle handle, Filter w, Tensor dy, Convolution convolution, Tensor dx,
                          int capacity, int* count, BackwardData::Perf* results) {
  return ClientResults(capacity, count, results)
      .find(BackwardData{handle, w, dy, convolution, dx},
            real::cudnnFindConvolutionBackwardDataAlgorithm);
}

Status find_backward_filter(Handle handle, Tensor x, Tensor dy, Convolution convolution, Filter dw,
                            int capacity, int* count, BackwardFilter::Perf* results) {
  return ClientResults(capacity, count, results)
      .find(BackwardFilter{handle, x, dy, convolution, dw},
            real::cudnnFindConvolutionBackwardFilterAlgorithm);
}

Status find_forward_ex(Handle handle, Tensor x_desc, const void* x, Filter w_desc, const void* w,
                       Convolution convolution, Tensor y_desc, void* y, int capacity, int* count,
                       Forward::Perf* results, void* workspace, size_t workspace_size) {
  return ClientResults(capacity, count, results)
      .find_ex(Forward{handle, x_desc, w_desc, convolution, y_desc},
               real::cudnnFindConvolutionForwardAlgorithmEx, x, w, y, workspace, workspace_size);
}

Status find_backward_data_ex(Handle handle, Filter w_desc, const void* w, Tensor dy_desc,
                             const void* dy, Convolution convolution, Tensor dx_desc, void* dx,
                             int capacity, int* count, BackwardData::Perf* results, void* workspace,
                             size_t workspace_size) {
  return ClientResults(capacity, count, results)
      .find_ex(BackwardData{handle, w_desc, dy_desc, convolution, dx_desc},
               real::cudnnFindConvolutionBackwardDataAlgorithmEx, w, dy, dx, workspace,
               workspace_size);
}

Status find_backward_filter_ex(Handle handle, Tensor x_desc, const void* x, Tensor dy_desc,
                               const void* dy, Convolution convolution, Filter dw_desc, void* dw,
                               int capacity, int* count, BackwardFilter::Perf* results,
                               void* workspace, size_t workspace_size) {
  return ClientResults(capacity, count, results)
      .find_ex(BackwardFilter{handle, x_desc, dy_desc, convolution, dw_desc},
               real::cudnnFindConvolutionBackwardFilterAlgorithmEx, x, dy, dw, workspace,
               workspace_size);
}

}  // namespace cudnnshim::adapters
