// Every algorithm of a convolution in each direction, and every answer that names one.
#include <array>

#include "tests/shim/adapters/workload/convolution.h"

namespace cudnnshim::test {
namespace {

struct Described : RandomConvolution {
  explicit Described(Trial& t)
      : RandomConvolution(t),
        x(t.tensor(input, type, format, gap)),
        y(t.tensor(output, output_type, output_format, gap)),
        w(Cudnn::create<Filter>(t.cudnn.cudnnCreateFilterDescriptor)),
        convolution(Cudnn::create<Convolution>(t.cudnn.cudnnCreateConvolutionDescriptor)) {
    Cudnn& n = t.cudnn;
    const int rank = static_cast<int>(pads.size());
    Trial::report("set-filter",
                  n.level == 4 ? n.cudnnSetFilterNdDescriptor_L4(w, type, rank + 2, filter.data())
                               : n.cudnnSetFilterNdDescriptor(w, filter_type, filter_format,
                                                              rank + 2, filter.data()));
    n.cudnnSetConvolutionNdDescriptor(convolution, rank, pads.data(), strides.data(),
                                      dilations.data(), mode, compute);
    if (n.level >= 7) n.cudnnSetConvolutionGroupCount(convolution, groups);
    set_math(t, math);
  }

  void set_math(Trial& t, cudnnMathType_t wanted) const {
    if (t.cudnn.level >= 7)
      t.cudnn.cudnnSetConvolutionMathType(convolution, t.math_for(wanted, type));
  }

  Tensor x, y;
  Filter w;
  Convolution convolution;
};

// The functions of one direction, with its descriptors in the order that they take them.
template <class Perf, class Preference, class First, class Second, class Last, class... Functions>
void try_direction(Trial& t, const Described& d, const std::string& name, int algorithms,
                   First first, Second second, Last last, const Functions&... functions) {
  using Algo = decltype(Perf::algo);
  const auto& [compute, ask_size, choose, rank, find, find_ex] = std::tie(functions...);
  const auto run = [&, &compute = compute](Algo algo, size_t size) {
    return compute(t.handle, one(d.type), first, t.buffer(0), second, t.buffer(1), d.convolution,
                   algo, size != 0 ? t.workspace() : nullptr, size, d.beta, last, t.buffer(2));
  };
  const auto ask_and_run = [&, &ask_size = ask_size](Algo algo) {
    size_t size = 0;
    const Status status = ask_size(t.handle, first, second, d.convolution, last, algo, &size);
    if (status != CUDNN_STATUS_SUCCESS) return status;
    return size <= Device::largest_space ? run(algo, size) : CUDNN_STATUS_ALLOC_FAILED;
  };
  for (int algo = 0; algo < algorithms; ++algo) {
    Trial::report(name, algo, ask_and_run(static_cast<Algo>(algo)));
  }
  // Much old code knows that these need none.
  Trial::report(name + "-without-workspace", run(Algo{}, 0));
  if (t.is_ported()) return;

  for (int preference = 0; preference < 3 && t.cudnn.level <= 7; ++preference) {
    Algo algo{};
    Status status = choose(t.handle, first, second, d.convolution, last,
                           static_cast<Preference>(preference), 8 << 20, &algo);
    if (status == CUDNN_STATUS_SUCCESS) status = preference == 0 ? run(algo, 0) : ask_and_run(algo);
    Trial::report(name + "-chosen", preference, status);
  }
  if (t.cudnn.level < 7) return;

  std::array<Perf, 16> results{};
  int count = 0;
  const auto use_each = [&](const std::string& source, Status status) {
    const bool has_any = status == CUDNN_STATUS_SUCCESS && count > 0;
    Trial::report(name + source, has_any ? results[0].status : CUDNN_STATUS_NOT_SUPPORTED);
    for (int i = 0; has_any && i < count && results[i].status == CUDNN_STATUS_SUCCESS; ++i) {
      if (results[i].memory > Device::largest_space) continue;
      d.set_math(t, results[i].mathType);
      Trial::report("answer-of-" + name + source + ":math" + std::to_string(results[i].mathType),
                    results[i].algo, run(results[i].algo, results[i].memory));
    }
    d.set_math(t, d.math);
  };
  const int room = results.size();
  use_each("-ranked",
           rank(t.handle, first, second, d.convolution, last, room, &count, results.data()));
  // A search takes as long as all the rest.
  const int search = t.pick({0, 0, 1, 2});
  if (search == 1) {
    use_each("-found",
             find(t.handle, first, second, d.convolution, last, room, &count, results.data()));
  } else if (search == 2) {
    use_each("-found-ex",
             find_ex(t.handle, first, t.buffer(0), second, t.buffer(1), d.convolution, last,
                     t.buffer(2), room, &count, results.data(), t.workspace(), 32 << 20));
  }
}

void try_fused(Trial& t, const Described& d) {
  Tensor bias = t.tensor(d.bias, d.is_integer() ? CUDNN_DATA_FLOAT : d.type,
                         d.format == CUDNN_TENSOR_NHWC ? d.format : CUDNN_TENSOR_NCHW);
  const auto fuse = [&](cudnnConvolutionFwdAlgo_t algo, cudnnActivationMode_t mode) {
    size_t size = 0;
    const Status status = t.cudnn.cudnnGetConvolutionForwardWorkspaceSize(
        t.handle, d.x, d.w, d.convolution, d.y, algo, &size);
    if (status != CUDNN_STATUS_SUCCESS) return status;
    return t.cudnn.cudnnConvolutionBiasActivationForward(
        t.handle, one(d.type), d.x, t.buffer(0), d.w, t.buffer(1), d.convolution, algo,
        t.workspace(), size, one(d.type), d.y, t.buffer(3), bias, t.buffer(4), t.activation(mode),
        d.y, t.buffer(2));
  };
  for (const int algo : {0, 1, 2, 6}) {
    Trial::report("fused", algo,
                  fuse(static_cast<cudnnConvolutionFwdAlgo_t>(algo), CUDNN_ACTIVATION_RELU));
  }
  if (t.written_for < 7) return;
  Trial::report("fused-identity", 1,
                fuse(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_ACTIVATION_IDENTITY));
}

}  // namespace

void convolutions(Trial& t) {
  Cudnn& n = t.cudnn;
  const Described d(t);
  try_direction<cudnnConvolutionFwdAlgoPerf_t, cudnnConvolutionFwdPreference_t>(
      t, d, "forward", 8, d.x, d.w, d.y, n.cudnnConvolutionForward,
      n.cudnnGetConvolutionForwardWorkspaceSize, n.cudnnGetConvolutionForwardAlgorithm,
      n.cudnnGetConvolutionForwardAlgorithm_v7, n.cudnnFindConvolutionForwardAlgorithm,
      n.cudnnFindConvolutionForwardAlgorithmEx);
  if (t.written_for >= 6) try_fused(t, d);
  if (d.is_integer()) return;
  try_direction<cudnnConvolutionBwdDataAlgoPerf_t, cudnnConvolutionBwdDataPreference_t>(
      t, d, "data", 6, d.w, d.y, d.x, n.cudnnConvolutionBackwardData,
      n.cudnnGetConvolutionBackwardDataWorkspaceSize, n.cudnnGetConvolutionBackwardDataAlgorithm,
      n.cudnnGetConvolutionBackwardDataAlgorithm_v7, n.cudnnFindConvolutionBackwardDataAlgorithm,
      n.cudnnFindConvolutionBackwardDataAlgorithmEx);
  try_direction<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnConvolutionBwdFilterPreference_t>(
      t, d, "filter", 7, d.x, d.y, d.w, n.cudnnConvolutionBackwardFilter,
      n.cudnnGetConvolutionBackwardFilterWorkspaceSize,
      n.cudnnGetConvolutionBackwardFilterAlgorithm, n.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
      n.cudnnFindConvolutionBackwardFilterAlgorithm,
      n.cudnnFindConvolutionBackwardFilterAlgorithmEx);
  Trial::report("bias",
                n.cudnnConvolutionBackwardBias(t.handle, one(d.type), d.y, t.buffer(0), zero(),
                                               t.tensor(d.bias, d.type, d.format), t.buffer(1)));
  Trial::report("im2col",
                n.cudnnIm2Col(t.handle, d.x, t.buffer(0), d.w, d.convolution, t.workspace()));
}

}  // namespace cudnnshim::test
