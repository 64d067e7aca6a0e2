// A random RNN, by the legacy calls, or ported to the _v8 ones.
#include <algorithm>
#include <cstring>

#include "tests/shim/adapters/workload/trial.h"

namespace cudnnshim::test {
namespace {

class Network {
 public:
  explicit Network(Trial& trial) : t(trial), n(trial.cudnn), h(trial.handle) {
    const bool is_ragged = t.fact("ragged", t.pick({0, 1})) != 0;
    for (int i = 1; i < batch && is_ragged; ++i) lengths[i] = t.pick({1, (steps + 1) / 2, steps});
    if (!is_padded) std::ranges::sort(lengths, std::greater());
    t.announce();
    dropout = t.dropout(dropped / 100.0F);
  }

  void run_legacy() {
    Rnn rnn = n.rnn(h, hidden, layers, cell, direction, precision, dropout, algo, input_mode);
    if (!set_options(rnn)) return;
    const std::vector<Tensor> xs = step_tensors(input);
    const std::vector<Tensor> ys = step_tensors(output);
    size_t weights = 0;
    size_t work = 0;
    size_t kept = 0;
    if (!Trial::report("weights", n.cudnnGetRNNParamsSize(h, rnn, xs[0], &weights, type)) ||
        !Trial::report("spaces", n.cudnnGetRNNWorkspaceSize(h, rnn, steps, xs.data(), &work))) {
      return;
    }
    n.cudnnGetRNNTrainingReserveSize(h, rnn, steps, xs.data(), &kept);
    const int element = type == CUDNN_DATA_DOUBLE ? 8 : type == CUDNN_DATA_HALF ? 2 : 4;
    Filter wd = n.filter({static_cast<int>(weights / element), 1, 1}, type);
    void* space = t.workspace();
    if (!is_ex) {
      Trial::report("infer",
                    n.cudnnRNNForwardInference(h, rnn, steps, xs.data(), x, hd, hx, cd, cx, wd, w,
                                               ys.data(), y, hd, hy, cd, cy, space, work));
      if (!Trial::report("train", n.cudnnRNNForwardTraining(h, rnn, steps, xs.data(), x, hd, hx, cd,
                                                            cx, wd, w, ys.data(), y, hd, hy, cd, cy,
                                                            space, work, t.reserve(), kept)))
        return;
      Trial::report("data",
                    n.cudnnRNNBackwardData(h, rnn, steps, ys.data(), y, ys.data(), dy, hd, dhy, cd,
                                           dcy, wd, w, hd, hx, cd, cx, xs.data(), dx, hd, dhx, cd,
                                           dcx, space, work, t.reserve(), kept));
      Trial::report("gradient",
                    n.cudnnRNNBackwardWeights(h, rnn, steps, xs.data(), x, hd, hx, ys.data(), y,
                                              space, work, wd, dw, t.reserve(), kept));
      return;
    }
    auto* xd = data(input);
    auto* yd = data(output);
    const auto none = nullptr;
    Trial::report("infer", n.cudnnRNNForwardInferenceEx(h, rnn, xd, x, hd, hx, cd, cx, wd, w, yd, y,
                                                        hd, hy, cd, cy, none, none, none, none,
                                                        none, none, none, none, space, work));
    if (!Trial::report("train",
                       n.cudnnRNNForwardTrainingEx(h, rnn, xd, x, hd, hx, cd, cx, wd, w, yd, y, hd,
                                                   hy, cd, cy, none, none, none, none, none, none,
                                                   none, none, space, work, t.reserve(), kept)))
      return;
    Trial::report(
        "data", n.cudnnRNNBackwardDataEx(h, rnn, yd, y, yd, dy, none, none, hd, dhy, cd, dcy, wd, w,
                                         hd, hx, cd, cx, xd, dx, hd, dhx, cd, dcx, none, none,
                                         space, work, t.reserve(), kept));
    Trial::report("gradient", n.cudnnRNNBackwardWeightsEx(h, rnn, xd, x, hd, hx, yd, y, space, work,
                                                          wd, dw, t.reserve(), kept));
  }

  void run_ported() {
    auto* rnn = Cudnn::create<Rnn>(n.cudnnCreateRNNDescriptor);
    const bool sums_in_float = t.written_for <= 6 && precision == CUDNN_DATA_HALF;
    n.cudnnSetRNNDescriptor_v8(rnn, algo, cell, bias, direction, input_mode, type,
                               sums_in_float ? CUDNN_DATA_FLOAT : precision, t.math_for(math, type),
                               input, hidden, projection, layers, dropout, is_padded);
    if (is_clipped)
      n.cudnnRNNSetClip_v8(rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN, -0.25, 0.5);
    if (algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC &&
        !Trial::report("plan", n.cudnnBuildRNNDynamic(h, rnn, batch)))
      return;
    auto* xd = data(input);
    auto* yd = data(output);
    size_t weights = 0;
    size_t inferring = 0;
    size_t work = 0;
    size_t kept = 0;
    n.cudnnGetRNNTempSpaceSizes(h, rnn, CUDNN_FWD_MODE_INFERENCE, xd, &inferring, &kept);
    if (!Trial::report("weights", n.cudnnGetRNNWeightSpaceSize(h, rnn, &weights)) ||
        !Trial::report("spaces", n.cudnnGetRNNTempSpaceSizes(h, rnn, CUDNN_FWD_MODE_TRAINING, xd,
                                                             &work, &kept))) {
      return;
    }
    auto* on_device =
        static_cast<int*>(std::memcpy(t.buffer(14), lengths.data(), batch * sizeof(int)));
    void* space = t.workspace();
    Trial::report("infer",
                  n.cudnnRNNForward(h, rnn, CUDNN_FWD_MODE_INFERENCE, on_device, xd, x, yd, y, hd,
                                    hx, hy, cd, cx, cy, weights, w, inferring, space, 0, nullptr));
    if (!Trial::report("train", n.cudnnRNNForward(h, rnn, CUDNN_FWD_MODE_TRAINING, on_device, xd, x,
                                                  yd, y, hd, hx, hy, cd, cx, cy, weights, w, work,
                                                  space, kept, t.reserve())))
      return;
    Trial::report("data", n.cudnnRNNBackwardData_v8(h, rnn, on_device, yd, y, dy, xd, dx, hd, hx,
                                                    dhy, dhx, cd, cx, dcy, dcx, weights, w, work,
                                                    space, kept, t.reserve()));
    Trial::report("gradient", n.cudnnRNNBackwardWeights_v8(h, rnn, CUDNN_WGRAD_MODE_ADD, on_device,
                                                           xd, x, hd, hx, yd, y, weights, dw, work,
                                                           space, kept, t.reserve()));
  }

 private:
  bool set_options(Rnn rnn) {
    if (n.level >= 7) {
      n.cudnnSetRNNMatrixMathType(rnn, math);
      n.cudnnSetRNNBiasMode(rnn, bias);
      n.cudnnSetRNNPaddingMode(rnn, is_padded);
    }
    if (projection != hidden) n.cudnnSetRNNProjectionLayers(h, rnn, projection, 0);
    if (is_clipped)
      n.cudnnRNNSetClip(h, rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN, -0.25, 0.5);
    if (algo != CUDNN_RNN_ALGO_PERSIST_DYNAMIC) return true;
    cudnnPersistentRNNPlan_t plan = nullptr;
    const Status status = n.cudnnCreatePersistentRNNPlan(rnn, batch, type, &plan);
    return Trial::report(
        "plan", status == CUDNN_STATUS_SUCCESS ? n.cudnnSetPersistentRNNPlan(rnn, plan) : status);
  }

  std::vector<Tensor> step_tensors(int width) {
    std::vector<Tensor> tensors(steps);
    for (int step = 0; step < steps; ++step) {
      const auto running = std::ranges::count_if(lengths, [&](int l) { return is_ex || l > step; });
      tensors[step] = n.tensor({static_cast<int>(running), width, 1}, type);
    }
    return tensors;
  }

  cudnnRNNDataDescriptor_t data(int width) {
    static double padding = 0;
    auto* made = Cudnn::create<cudnnRNNDataDescriptor_t>(n.cudnnCreateRNNDataDescriptor);
    n.cudnnSetRNNDataDescriptor(made, type, layout, steps, batch, width, lengths.data(),
                                is_ex ? &padding : nullptr);
    return made;
  }

  template <class Value>
  Value among(const char* name, int level, std::initializer_list<int> values) {
    return static_cast<Value>(t.fact(name, t.pick_since(level, values)));
  }

  Trial& t;
  Cudnn& n;
  cudnnHandle_t h;
  cudnnRNNMode_t cell = among<cudnnRNNMode_t>("cell", 5, {0, 1, 2, 2, 3});
  cudnnDataType_t type = among<cudnnDataType_t>("type", 5, {0, 0, 1, 2, 2});
  cudnnDataType_t precision =
      type == CUDNN_DATA_HALF ? among<cudnnDataType_t>("precision", 7, {2, 0}) : type;
  cudnnDirectionMode_t direction = among<cudnnDirectionMode_t>("direction", 5, {0, 1});
  cudnnRNNInputMode_t input_mode = among<cudnnRNNInputMode_t>("skip", 5, {0, 0, 0, 0, 1});
  cudnnMathType_t math = among<cudnnMathType_t>("math", 7, {0, 0, 1, 2});
  // The third is compiled while the program runs, which takes a second.
  cudnnRNNAlgo_t algo = static_cast<cudnnRNNAlgo_t>(
      t.fact("algo", t.pick_since(6, {0, 0, 0, 0, 1, t.pick({1, 1, 1, 2})})));
  bool is_standard = algo == CUDNN_RNN_ALGO_STANDARD;
  cudnnRNNBiasMode_t bias = is_standard ? among<cudnnRNNBiasMode_t>("bias", 7, {2, 2, 2, 0, 1, 3})
                                        : CUDNN_RNN_DOUBLE_BIAS;
  bool is_clipped = cell == CUDNN_LSTM && among<bool>("clip", 7, {0, 0, 1});
  bool is_ex = is_standard && among<bool>("ex", 7, {0, 1});
  cudnnRNNDataLayout_t layout = is_ex ? among<cudnnRNNDataLayout_t>("layout", 7, {0, 1, 2})
                                      : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  bool is_padded = layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  int hidden = among<int>("hidden", 5, {8, 30, 64, 128});
  int input = input_mode == CUDNN_SKIP_INPUT ? hidden : among<int>("input", 5, {1, 17, 64});
  int projection = cell == CUDNN_LSTM && is_standard && among<bool>("projects", 7, {0, 0, 1})
                       ? hidden / 2
                       : hidden;
  int layers = among<int>("layers", 5, {1, 2, 3});
  int steps = among<int>("steps", 5, {1, 3, 6});
  int batch = among<int>("batch", 5, {1, 4, 16});
  int dropped = among<int>("dropout", 5, {0, 0, 25});
  bool has_all_states = among<bool>("states", 5, {1, 1, 0});
  int output = projection * (1 + direction);
  Sizes lengths = Sizes(batch, steps);
  cudnnDropoutDescriptor_t dropout = nullptr;

  Tensor hd = n.tensor({layers * (1 + direction), batch, projection}, type);
  Tensor cd = n.tensor({layers * (1 + direction), batch, hidden}, type);
  void *x = t.buffer(0), *y = t.buffer(1), *w = t.buffer(2), *cx = t.buffer(3), *hy = t.buffer(4);
  void *dx = t.buffer(5), *dy = t.buffer(6), *dw = t.buffer(7), *dhx = t.buffer(8),
       *dcy = t.buffer(9);
  void* hx = has_all_states ? t.buffer(10) : nullptr;
  void* cy = has_all_states ? t.buffer(11) : nullptr;
  void* dcx = has_all_states ? t.buffer(12) : nullptr;
  void* dhy = has_all_states ? t.buffer(13) : nullptr;
};

}  // namespace

void recurrent_networks(Trial& t) {
  Network network(t);
  t.is_ported() ? network.run_ported() : network.run_legacy();
}

}  // namespace cudnnshim::test
