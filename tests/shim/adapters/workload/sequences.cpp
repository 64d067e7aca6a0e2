// The CTC loss and attention, both from cuDNN 7 on.
#include <array>
#include <cstring>

#include "tests/shim/adapters/workload/trial.h"

namespace cudnnshim::test {
namespace {

struct Sequences {
  explicit Sequences(Trial& t)
      : type(t.fact("type", t.pick<cudnnDataType_t>({CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                                                     CUDNN_DATA_HALF, CUDNN_DATA_DOUBLE}))),
        math(t.fact("math", t.pick<cudnnMathType_t>({CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH}))),
        batch(t.fact("batch", t.pick({1, 4}))),
        steps(t.fact("steps", t.pick({4, 16, 50}))),
        width(t.fact("width", t.pick({6, 32, 128}))),
        lengths(batch, steps) {
    t.announce();
  }

  cudnnDataType_t type;
  cudnnMathType_t math;
  int batch, steps, width;
  Sizes lengths;
};

void ctc_loss(Trial& t, const Sequences& s, cudnnCTCLossAlgo_t algo) {
  Cudnn& n = t.cudnn;
  auto* loss = Cudnn::create<cudnnCTCLossDescriptor_t>(n.cudnnCreateCTCLossDescriptor);
  n.cudnnSetCTCLossDescriptorEx(
      loss, s.type,
      t.pick<cudnnLossNormalizationMode_t>(
          {CUDNN_LOSS_NORMALIZATION_NONE, CUDNN_LOSS_NORMALIZATION_SOFTMAX}),
      t.pick<cudnnNanPropagation_t>({CUDNN_NOT_PROPAGATE_NAN, CUDNN_PROPAGATE_NAN}));
  Tensor probabilities = n.tensor({s.steps, s.batch, s.width}, s.type);
  const Sizes label_lengths(s.batch, t.pick({1, s.steps / 2}));
  const Sizes labels(s.batch * s.steps, 1);
  size_t size = 0;
  n.cudnnGetCTCLossWorkspaceSize(t.handle, probabilities, probabilities, labels.data(),
                                 label_lengths.data(), s.lengths.data(), algo, loss, &size);
  Trial::report("ctc", algo,
                n.cudnnCTCLoss(t.handle, probabilities, t.buffer(0), labels.data(),
                               label_lengths.data(), s.lengths.data(), t.buffer(1), probabilities,
                               t.buffer(2), algo, loss, t.workspace(), size));
}

void attend(Trial& t, const Sequences& s) {
  Cudnn& n = t.cudnn;
  auto* attention = Cudnn::create<cudnnAttnDescriptor_t>(n.cudnnCreateAttnDescriptor);
  auto* data = Cudnn::create<cudnnSeqDataDescriptor_t>(n.cudnnCreateSeqDataDescriptor);
  const int head = s.width / 2;
  const std::array sizes{s.steps, s.batch, 1, s.width};
  const std::array axes{CUDNN_SEQDATA_BATCH_DIM, CUDNN_SEQDATA_BEAM_DIM, CUDNN_SEQDATA_TIME_DIM,
                        CUDNN_SEQDATA_VECT_DIM};
  n.cudnnSetSeqDataDescriptor(data, s.type, 4, sizes.data(), axes.data(), s.batch, s.lengths.data(),
                              nullptr);
  const Status status = n.cudnnSetAttnDescriptor(
      attention, 0, 2, 0.5, s.type, s.type, t.math_for(s.math, s.type), nullptr, nullptr, s.width,
      s.width, s.width, head, head, head, s.width, s.steps, s.steps, s.batch, 1);
  if (!Trial::report("set-attention", status)) return;
  size_t weights = 0;
  size_t work = 0;
  size_t kept = 0;
  n.cudnnGetMultiHeadAttnBuffers(t.handle, attention, &weights, &work, &kept);
  const Sizes from(s.steps, 0);
  const Sizes to(s.steps, s.steps);
  const auto* lengths =
      static_cast<int*>(std::memcpy(t.buffer(9), s.lengths.data(), s.batch * sizeof(int)));
  void* x = t.buffer(0);
  Trial::report("attend", n.cudnnMultiHeadAttnForward(
                              t.handle, attention, -1, from.data(), to.data(), lengths, lengths,
                              data, x, nullptr, data, x, data, x, data, t.buffer(1), weights,
                              t.buffer(2), work, t.workspace(), kept, t.reserve()));
  Trial::report("attend-data",
                n.cudnnMultiHeadAttnBackwardData(
                    t.handle, attention, from.data(), to.data(), lengths, lengths, data,
                    t.buffer(3), data, t.buffer(4), x, data, t.buffer(5), x, data, t.buffer(6), x,
                    weights, t.buffer(2), work, t.workspace(), kept, t.reserve()));
  Trial::report("attend-gradient", n.cudnnMultiHeadAttnBackwardWeights(
                                       t.handle, attention, CUDNN_WGRAD_MODE_SET, data, x, data, x,
                                       data, x, data, t.buffer(3), weights, t.buffer(2),
                                       t.buffer(7), work, t.workspace(), kept, t.reserve()));
}

}  // namespace

void sequence_layers(Trial& t) {
  const Sequences sequences(t);
  ctc_loss(t, sequences, CUDNN_CTC_LOSS_ALGO_DETERMINISTIC);
  ctc_loss(t, sequences, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC);
  attend(t, sequences);
}

}  // namespace cudnnshim::test
