// Pooling, activation, softmax, normalisation, dropout and the tensor operations, on one tensor.
#include "tests/shim/adapters/workload/trial.h"

namespace cudnnshim::test {
namespace {

class Layers {
 public:
  explicit Layers(Trial& trial) : t(trial), n(trial.cudnn), h(trial.handle) {
    sizes = {t.fact("n", t.pick({1, 2, 16})), t.fact("c", t.pick({1, 3, 32, 130}))};
    const int rank = t.fact("rank", t.pick({2, 2, 2, 3}));
    sizes.resize(2 + rank, t.fact("side", rank == 3 ? t.pick({4, 9}) : t.pick({4, 13, 56})));
    Sizes per_channel(sizes.size(), 1);
    per_channel[1] = sizes[1];
    x = t.tensor(sizes, type, format, t.fact("gap", t.pick({0, 0, 0, 0, 0, 64})));
    bias = t.tensor(per_channel, type, format);
    t.announce();
  }

  void pool(cudnnPoolingMode_t mode) {
    auto* pooling = Cudnn::create<cudnnPoolingDescriptor_t>(n.cudnnCreatePoolingDescriptor);
    const int rank = static_cast<int>(sizes.size()) - 2;
    const Sizes window(rank, t.pick({2, 3}));
    const Sizes pads(rank, t.pick({0, 1}));
    const Sizes strides(rank, t.pick({1, 2}));
    n.level == 4 ? n.cudnnSetPoolingNdDescriptor_L4(pooling, mode, rank, window.data(), pads.data(),
                                                    strides.data())
                 : n.cudnnSetPoolingNdDescriptor(pooling, mode, CUDNN_NOT_PROPAGATE_NAN, rank,
                                                 window.data(), pads.data(), strides.data());
    Sizes pooled = sizes;
    n.cudnnGetPoolingNdForwardOutputDim(pooling, x, rank + 2, pooled.data());
    Tensor y = t.tensor(pooled, type, format);
    Trial::report("pool", mode,
                  n.cudnnPoolingForward(h, pooling, alpha, x, at(0), zero(), y, at(1)));
    Trial::report(
        "pool-back", mode,
        n.cudnnPoolingBackward(h, pooling, alpha, y, at(1), y, at(2), x, at(0), zero(), x, at(3)));
  }

  void activate(cudnnActivationMode_t mode) {
    const auto both_ways = [&](const auto& forward, const auto& backward, auto how) {
      Trial::report("activate", mode, forward(h, how, alpha, x, at(0), zero(), x, at(1)));
      Trial::report("activate-back", mode,
                    backward(h, how, alpha, x, at(1), x, at(2), x, at(0), zero(), x, at(3)));
    };
    n.level == 4
        ? both_ways(n.cudnnActivationForward_L4, n.cudnnActivationBackward_L4, mode)
        : both_ways(n.cudnnActivationForward, n.cudnnActivationBackward, t.activation(mode));
  }

  void softmax(int variant) {
    const auto algo = static_cast<cudnnSoftmaxAlgorithm_t>(variant / 2);
    const auto mode = static_cast<cudnnSoftmaxMode_t>(variant % 2);
    Trial::report("softmax", variant,
                  n.cudnnSoftmaxForward(h, algo, mode, alpha, x, at(0), zero(), x, at(1)));
    Trial::report(
        "softmax-back", variant,
        n.cudnnSoftmaxBackward(h, algo, mode, alpha, x, at(1), x, at(2), zero(), x, at(3)));
  }

  void batch_norm(cudnnBatchNormMode_t mode) {
    Tensor s = statistics(mode);
    Trial::report("batch-norm-train", mode,
                  n.cudnnBatchNormalizationForwardTraining(h, mode, alpha, zero(), x, at(0), x,
                                                           at(1), s, at(2), at(3), 0.1, at(4),
                                                           at(5), epsilon, at(6), at(7)));
    Trial::report(
        "batch-norm-infer", mode,
        n.cudnnBatchNormalizationForwardInference(h, mode, alpha, zero(), x, at(0), x, at(1), s,
                                                  at(2), at(3), at(4), at(5), epsilon));
    Trial::report("batch-norm-back", mode,
                  n.cudnnBatchNormalizationBackward(h, mode, alpha, zero(), alpha, alpha, x, at(0),
                                                    x, at(1), x, at(8), s, at(2), at(9), at(10),
                                                    epsilon, at(6), at(7)));
  }

  void fused_batch_norm(cudnnBatchNormOps_t ops) {
    const auto mode = CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    Tensor s = statistics(mode);
    auto* relu = ops != CUDNN_BATCHNORM_OPS_BN ? t.activation(CUDNN_ACTIVATION_RELU) : nullptr;
    Tensor z = ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? x : nullptr;
    size_t forward = 0;
    size_t backward = 0;
    size_t kept = 0;
    n.cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(h, mode, ops, x, z, x, s, relu,
                                                               &forward);
    n.cudnnGetBatchNormalizationBackwardExWorkspaceSize(h, mode, ops, x, x, x, z, x, s, relu,
                                                        &backward);
    n.cudnnGetBatchNormalizationTrainingExReserveSpaceSize(h, mode, ops, relu, x, &kept);
    if (!Trial::report("batch-norm-ex", ops,
                       n.cudnnBatchNormalizationForwardTrainingEx(
                           h, mode, ops, alpha, zero(), x, at(0), z, at(8), x, at(1), s, at(2),
                           at(3), 0.1, at(4), at(5), epsilon, at(6), at(7), relu, t.workspace(),
                           forward, t.reserve(), kept))) {
      return;
    }
    Trial::report("batch-norm-ex-back", ops,
                  n.cudnnBatchNormalizationBackwardEx(
                      h, mode, ops, alpha, zero(), alpha, zero(), x, at(0), x, at(1), x, at(9), z,
                      at(10), x, at(11), s, at(2), at(3), at(12), at(13), epsilon, at(6), at(7),
                      relu, t.workspace(), backward, t.reserve(), kept));
  }

  void local_norms() {
    auto* norm = Cudnn::create<cudnnLRNDescriptor_t>(n.cudnnCreateLRNDescriptor);
    n.cudnnSetLRNDescriptor(norm, 5, 1e-4, 0.75, 2);
    const auto across = CUDNN_LRN_CROSS_CHANNEL_DIM1;
    const auto means = CUDNN_DIVNORM_PRECOMPUTED_MEANS;
    Trial::report(
        "lrn", n.cudnnLRNCrossChannelForward(h, norm, across, alpha, x, at(0), zero(), x, at(1)));
    Trial::report("lrn-back", n.cudnnLRNCrossChannelBackward(h, norm, across, alpha, x, at(1), x,
                                                             at(2), x, at(0), zero(), x, at(3)));
    Trial::report("divisive",
                  n.cudnnDivisiveNormalizationForward(h, norm, means, alpha, x, at(0), at(1), at(2),
                                                      at(3), zero(), x, at(4)));
    Trial::report("divisive-back", n.cudnnDivisiveNormalizationBackward(
                                       h, norm, means, alpha, x, at(0), at(1), at(4), at(2), at(3),
                                       zero(), x, at(5), at(6)));
  }

  void elementwise() {
    Tensor other =
        t.tensor(sizes, type, format == CUDNN_TENSOR_NCHW ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW);
    Trial::report("transform", n.cudnnTransformTensor(h, alpha, x, at(0), zero(), other, at(1)));
    Trial::report("scale", n.cudnnScaleTensor(h, x, at(0), alpha));
    Trial::report("set", n.cudnnSetTensor(h, x, at(0), alpha));
    Trial::report("add", n.level == 4 ? n.cudnnAddTensor_v2(h, CUDNN_ADD_SAME_C, alpha, bias, at(0),
                                                            alpha, x, at(1))
                                      : n.cudnnAddTensor(h, alpha, bias, at(0), alpha, x, at(1)));
  }

  void operate(cudnnOpTensorOp_t kind) {
    auto* operation = Cudnn::create<cudnnOpTensorDescriptor_t>(n.cudnnCreateOpTensorDescriptor);
    n.cudnnSetOpTensorDescriptor(operation, kind, compute, CUDNN_NOT_PROPAGATE_NAN);
    Trial::report(
        "operate", kind,
        n.cudnnOpTensor(h, operation, alpha, x, at(0), alpha, bias, at(1), zero(), x, at(2)));
  }

  void reduce(cudnnReduceTensorOp_t kind) {
    auto* reduction =
        Cudnn::create<cudnnReduceTensorDescriptor_t>(n.cudnnCreateReduceTensorDescriptor);
    n.cudnnSetReduceTensorDescriptor(reduction, kind, compute, CUDNN_NOT_PROPAGATE_NAN,
                                     CUDNN_REDUCE_TENSOR_NO_INDICES, CUDNN_32BIT_INDICES);
    size_t size = 0;
    n.cudnnGetReductionWorkspaceSize(h, reduction, x, bias, &size);
    Trial::report("reduce", kind,
                  n.cudnnReduceTensor(h, reduction, nullptr, 0, t.workspace(), size, alpha, x,
                                      at(0), zero(), bias, at(1)));
  }

  void drop() {
    auto* dropout = t.dropout(0.25);
    size_t size = 0;
    n.cudnnDropoutGetReserveSpaceSize(x, &size);
    Trial::report("dropout",
                  n.cudnnDropoutForward(h, dropout, x, at(0), x, at(1), t.reserve(), size));
    Trial::report("dropout-back",
                  n.cudnnDropoutBackward(h, dropout, x, at(1), x, at(2), t.reserve(), size));
  }

  void sample() {
    auto* sampler = Cudnn::create<cudnnSpatialTransformerDescriptor_t>(
        n.cudnnCreateSpatialTransformerDescriptor);
    if (sizes.size() != 4) return;
    n.cudnnSetSpatialTransformerNdDescriptor(sampler, CUDNN_SAMPLER_BILINEAR, type, 4,
                                             sizes.data());
    Trial::report("grid", n.cudnnSpatialTfGridGeneratorForward(h, sampler, at(0), at(1)));
    Trial::report("grid-back", n.cudnnSpatialTfGridGeneratorBackward(h, sampler, at(1), at(0)));
    Trial::report("sample", n.cudnnSpatialTfSamplerForward(h, sampler, alpha, x, at(2), at(1),
                                                           zero(), x, at(3)));
    Trial::report("sample-back",
                  n.cudnnSpatialTfSamplerBackward(h, sampler, alpha, x, at(2), zero(), x, at(4),
                                                  alpha, x, at(3), at(1), zero(), at(5)));
  }

 private:
  static constexpr double epsilon = 1e-5;

  [[nodiscard]] void* at(int index) const { return t.buffer(index); }

  Tensor statistics(cudnnBatchNormMode_t mode) {
    auto* made = Cudnn::create<Tensor>(n.cudnnCreateTensorDescriptor);
    n.cudnnDeriveBNTensorDescriptor(made, x, mode);
    return made;
  }

  Trial& t;
  Cudnn& n;
  cudnnHandle_t h;
  cudnnDataType_t type =
      t.fact("type", t.pick<cudnnDataType_t>(
                         {CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_DOUBLE}));
  cudnnDataType_t compute = type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format =
      t.fact("format", t.pick<cudnnTensorFormat_t>({CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC}));
  const void* alpha = one(type);
  Sizes sizes;
  Tensor x = nullptr;
  Tensor bias = nullptr;
};

}  // namespace

void layers(Trial& t) {
  Layers all(t);
  const auto each = [&]<class Mode>(void (Layers::*layer)(Mode), int count) {
    for (int mode = 0; mode < count; ++mode) (all.*layer)(static_cast<Mode>(mode));
  };
  const int level = t.written_for;
  each(&Layers::pool, level >= 6 ? 4 : 3);
  each(&Layers::activate, level >= 6 ? 5 : 3);
  each(&Layers::softmax, 6);
  each(&Layers::batch_norm, level >= 7 ? 3 : 2);
  all.local_norms();
  all.elementwise();
  if (level < 5) return;
  each(&Layers::operate, level >= 7 ? 6 : 4);
  each(&Layers::reduce, level >= 7 ? 9 : 0);
  each(&Layers::fused_batch_norm, level >= 7 ? 3 : 0);
  all.drop();
  all.sample();
}

}  // namespace cudnnshim::test
