#include "loader/cli/selftest/checks/network.h"

#include <algorithm>

namespace cudnnshim::selftest {
namespace {

// An LSTM has eight matrices for its gates, and one for the projection.
constexpr int most_weight_ids = 9;

size_t offset_index(int pseudo_layer, int id, bool is_bias) {
  return static_cast<size_t>(pseudo_layer * most_weight_ids + id) * 2 + (is_bias ? 1 : 0);
}

size_t dropout_states_size(Cudnn& cudnn, float dropout) {
  size_t size = 0;
  if (dropout > 0) cudnn.call<fn::cudnnDropoutGetStatesSize>(cudnn.handle, &size);
  return size;
}

NetworkOptions for_level(NetworkOptions options, int level) {
  if (level == 9) options.calls = RnnCalls::v8;
  if (options.setter.empty()) {
    options.setter = options.calls == RnnCalls::v8 ? "cudnnSetRNNDescriptor_v8"
                     : level == 5                  ? "cudnnSetRNNDescriptor"
                                                   : "cudnnSetRNNDescriptor_v6";
  }
  return options;
}

}  // namespace

Network::Network(Cudnn& cudnn, NetworkOptions wanted)
    : options(for_level(std::move(wanted), cudnn.level)),
      cudnn_(cudnn),
      batch_(static_cast<int>(options.lengths.size())),
      steps_(std::ranges::max(options.lengths)),
      math_(cudnn.level >= 8 && options.type == CUDNN_DATA_FLOAT && !options.permits_tf32
                ? CUDNN_FMA_MATH
                : CUDNN_DEFAULT_MATH),
      dropout_states_(dropout_states_size(cudnn, options.dropout)),
      device_lengths_(Values(options.lengths.begin(), options.lengths.end()), CUDNN_DATA_INT32) {
  describe_network();
  describe_data();
  locate_weights();
  ask_for_spaces();
}

void Network::describe_network() {
  const NetworkOptions& o = options;
  auto* dropout = cudnn_.create<cudnnDropoutDescriptor_t>("Dropout");
  cudnn_.call<fn::cudnnSetDropoutDescriptor>(dropout, cudnn_.handle, o.dropout, dropout_states_,
                                             dropout_states_size(cudnn_, o.dropout), 1ULL);
  descriptor = cudnn_.create<cudnnRNNDescriptor_t>("RNN");
  if (!o.setter.ends_with("_v8")) return set_legacy(dropout);
  cudnn_.call<fn::cudnnSetRNNDescriptor_v8>(
      descriptor, o.algo, o.cell, o.bias, direction(), CUDNN_LINEAR_INPUT, o.type, wide(o.type),
      math_, o.input, o.hidden, o.projection, layers, dropout, is_padded() ? 1U : 0U);
  if (o.clip > 0)
    cudnn_.call<fn::cudnnRNNSetClip_v8>(descriptor, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN,
                                        -o.clip, o.clip);
  if (o.has_plan) cudnn_.call<fn::cudnnBuildRNNDynamic>(cudnn_.handle, descriptor, batch_);
}

void Network::set_legacy(cudnnDropoutDescriptor_t dropout) {
  const NetworkOptions& o = options;
  cudnnHandle_t handle = cudnn_.handle;
  const auto precision = cudnn_.level <= 6 ? o.type : wide(o.type);
  if (o.setter.ends_with("_v5") || (cudnn_.level <= 6 && !o.setter.ends_with("_v6"))) {
    cudnn_.call(o.setter, descriptor, o.hidden, layers, dropout, CUDNN_LINEAR_INPUT, direction(),
                o.cell, precision);
  } else {
    cudnn_.call(o.setter, handle, descriptor, o.hidden, layers, dropout, CUDNN_LINEAR_INPUT,
                direction(), o.cell, o.algo, precision);
  }
  // The clip comes first, because the other setters must keep it.
  if (o.clip > 0)
    cudnn_.call<fn::cudnnRNNSetClip>(handle, descriptor, CUDNN_RNN_CLIP_MINMAX, CUDNN_PROPAGATE_NAN,
                                     -o.clip, o.clip);
  if (cudnn_.level >= 7) cudnn_.call<fn::cudnnSetRNNMatrixMathType>(descriptor, math_);
  if (o.projection != o.hidden)
    cudnn_.call<fn::cudnnSetRNNProjectionLayers>(handle, descriptor, o.projection, 0);
  if (o.bias != CUDNN_RNN_DOUBLE_BIAS) cudnn_.call<fn::cudnnSetRNNBiasMode>(descriptor, o.bias);
  if (is_padded()) cudnn_.call<fn::cudnnSetRNNPaddingMode>(descriptor, 1U);
  if (!o.has_plan) return;
  cudnnPersistentRNNPlan_t plan = nullptr;
  cudnn_.call<fn::cudnnCreatePersistentRNNPlan>(descriptor, batch_, o.type, &plan);
  cudnn_.call<fn::cudnnSetPersistentRNNPlan>(descriptor, plan);
}

void Network::describe_data() {
  const NetworkOptions& o = options;
  // The legacy calls take states with trailing ones, as PyTorch passes them.
  Sizes hidden{layers * o.directions, batch_, o.projection};
  if (o.calls != RnnCalls::v8) hidden.resize(5, 1);
  h_ = cudnn_.tensor(hidden, o.type);
  c_ = cudnn_.tensor({layers * o.directions, batch_, o.hidden}, o.type);
  for (int t = 0; t < steps_; ++t) {
    const int count = is_padded() ? batch_ : running(t);
    x_steps_.push_back(cudnn_.tensor({count, o.input, 1}, o.type));
    y_steps_.push_back(cudnn_.tensor({count, o.directions * o.projection, 1}, o.type));
  }
  if (o.calls != RnnCalls::ex && o.calls != RnnCalls::v8) return;
  const auto sequences = [&](int width) {
    auto* made = cudnn_.create<cudnnRNNDataDescriptor_t>("RNNData");
    double fill = 0;
    cudnn_.call<fn::cudnnSetRNNDataDescriptor>(made, o.type, o.layout, steps_, batch_, width,
                                               o.lengths.data(), &fill);
    return made;
  };
  x_ = sequences(o.input);
  y_ = sequences(o.directions * o.projection);
}

void Network::locate_weights() {
  const bool is_v8 = options.calls == RnnCalls::v8;
  size_t bytes = 0;
  if (is_v8) cudnn_.call<fn::cudnnGetRNNWeightSpaceSize>(cudnn_.handle, descriptor, &bytes);
  if (!is_v8)
    cudnn_.call<fn::cudnnGetRNNParamsSize>(cudnn_.handle, descriptor, x_steps_[0], &bytes,
                                           options.type);
  weight_count = bytes / size_of(options.type);
  w_ = cudnn_.filter({static_cast<int>(weight_count), 1, 1}, options.type);

  const Buffer memory(bytes);
  void* weights = memory;
  auto* filter = cudnn_.create<Filter>("Filter");
  auto* tensor = cudnn_.create<Tensor>("Tensor");
  const auto offset = [&](int layer, int id, bool is_bias) -> ptrdiff_t {
    std::array<void*, 2> found{};
    if (is_v8) {
      cudnn_.call<fn::cudnnGetRNNWeightParams>(cudnn_.handle, descriptor, layer, bytes, weights, id,
                                               tensor, found.data(), tensor, &found[1]);
    } else {
      cudnn_.call(is_bias ? "cudnnGetRNNLinLayerBiasParams" : "cudnnGetRNNLinLayerMatrixParams",
                  cudnn_.handle, descriptor, layer, x_steps_[0], w_, weights, id, filter,
                  &found[is_bias ? 1 : 0]);
    }
    auto* address = static_cast<char*>(found[is_bias ? 1 : 0]);
    if (address == nullptr) return -1;
    const ptrdiff_t distance = address - static_cast<char*>(weights);
    Suite::expect(distance >= 0 && static_cast<size_t>(distance) < bytes,
                  "a weight lies outside the weights");
    return distance / static_cast<ptrdiff_t>(size_of(options.type));
  };
  const int gate_ids = 2 * shape().gates();
  offsets_.assign(offset_index(layers * options.directions, 0, false), -1);
  for (int layer = 0; layer < layers * options.directions; ++layer) {
    for (int id = 0; id < gate_ids + (options.projection != options.hidden ? 1 : 0); ++id) {
      offsets_[offset_index(layer, id, false)] = offset(layer, id, false);
      if (id < gate_ids) offsets_[offset_index(layer, id, true)] = offset(layer, id, true);
    }
  }
}

void Network::ask_for_spaces() {
  cudnnHandle_t handle = cudnn_.handle;
  if (options.calls == RnnCalls::v8) {
    size_t for_inference = 0;
    cudnn_.call<fn::cudnnGetRNNTempSpaceSizes>(handle, descriptor, CUDNN_FWD_MODE_INFERENCE, x_,
                                               &for_inference, &reserve_size);
    cudnn_.call<fn::cudnnGetRNNTempSpaceSizes>(handle, descriptor, CUDNN_FWD_MODE_TRAINING, x_,
                                               &work_size, &reserve_size);
    work_size = std::max(work_size, for_inference);
    return;
  }
  cudnn_.call<fn::cudnnGetRNNWorkspaceSize>(handle, descriptor, steps_, x_steps_.data(),
                                            &work_size);
  cudnn_.call<fn::cudnnGetRNNTrainingReserveSize>(handle, descriptor, steps_, x_steps_.data(),
                                                  &reserve_size);
}

std::string Network::function_for(RnnPass pass) const {
  const std::string name = std::array{"ForwardInference", "ForwardTraining", "BackwardData",
                                      "BackwardWeights"}[static_cast<size_t>(pass)];
  if (options.calls == RnnCalls::searches) return "cudnnFindRNN" + name + "AlgorithmEx";
  if (options.calls != RnnCalls::v8)
    return "cudnnRNN" + name + (options.calls == RnnCalls::ex ? "Ex" : "");
  return pass <= RnnPass::training ? "cudnnRNNForward" : "cudnnRNN" + name + "_v8";
}

void Network::run(RnnPass pass, const RnnMemory& memory) {
  switch (options.calls) {
    case RnnCalls::steps:
      return run_steps(pass, memory);
    case RnnCalls::searches:
      return run_search(pass, memory);
    case RnnCalls::ex:
      return run_ex(pass, memory);
    case RnnCalls::v8:
      return run_v8(pass, memory);
  }
}

// Inference ends before the reserve, and a C function ignores what is left over.
template <class... Search>
void Network::run_steps(RnnPass pass, const RnnMemory& m, Search... search) {
  const auto call = [&](auto... rest) {
    cudnn_.call(function_for(pass), cudnn_.handle, descriptor, steps_, rest...);
  };
  const Tensor* x = x_steps_.data();
  const Tensor* y = y_steps_.data();
  if (pass == RnnPass::backward_data) {
    call(y, m.y, y, m.dy, h_, m.dhy, c_, m.dcy, w_, m.w, h_, m.hx, c_, m.cx, x, m.dx, h_, m.dhx, c_,
         m.dcx, search..., m.work, work_size, m.reserve, reserve_size);
  } else if (pass == RnnPass::backward_weights) {
    call(x, m.x, h_, m.hx, y, m.y, search..., m.work, work_size, w_, m.dw, m.reserve, reserve_size);
  } else {
    call(x, m.x, h_, m.hx, c_, m.cx, w_, m.w, y, m.y, h_, m.hy, c_, m.cy, search..., m.work,
         work_size, m.reserve, reserve_size);
  }
}

void Network::run_search(RnnPass pass, const RnnMemory& m) {
  cudnnAlgorithmPerformance_t result = nullptr;
  int count = 0;
  cudnn_.call<fn::cudnnCreateAlgorithmPerformance>(&result, 1);
  run_steps(pass, m, 1.F, 1, &count, &result);
  cudnnStatus_t status{};
  float time = 0;
  size_t memory = 0;
  cudnn_.call<fn::cudnnGetAlgorithmPerformance>(result, &found_algorithm, &status, &time, &memory);
  Suite::expect(count == 1 && status == CUDNN_STATUS_SUCCESS && time > 0,
                function_for(pass) + " found nothing");
}

void Network::run_ex(RnnPass pass, const RnnMemory& m) {
  const auto call = [&](auto... rest) {
    cudnn_.call(function_for(pass), cudnn_.handle, descriptor, rest...);
  };
  void* none = nullptr;
  if (pass == RnnPass::backward_data) {
    call(y_, m.y, y_, m.dy, none, none, h_, m.dhy, c_, m.dcy, w_, m.w, h_, m.hx, c_, m.cx, x_, m.dx,
         h_, m.dhx, c_, m.dcx, none, none, m.work, work_size, m.reserve, reserve_size);
  } else if (pass == RnnPass::backward_weights) {
    call(x_, m.x, h_, m.hx, y_, m.y, m.work, work_size, w_, m.dw, m.reserve, reserve_size);
  } else {
    call(x_, m.x, h_, m.hx, c_, m.cx, w_, m.w, y_, m.y, h_, m.hy, c_, m.cy, none, none, none, none,
         none, none, none, none, m.work, work_size, m.reserve, reserve_size);
  }
}

void Network::run_v8(RnnPass pass, const RnnMemory& m) {
  const auto call = [&](auto... rest) {
    cudnn_.call(function_for(pass), cudnn_.handle, descriptor, rest...);
  };
  void* lengths = device_lengths_;
  const size_t w_size = weight_count * size_of(options.type);
  if (pass == RnnPass::backward_data) {
    call(lengths, y_, m.y, m.dy, x_, m.dx, h_, m.hx, m.dhy, m.dhx, c_, m.cx, m.dcy, m.dcx, w_size,
         m.w, work_size, m.work, reserve_size, m.reserve);
  } else if (pass == RnnPass::backward_weights) {
    call(CUDNN_WGRAD_MODE_ADD, lengths, x_, m.x, h_, m.hx, y_, m.y, w_size, m.dw, work_size, m.work,
         reserve_size, m.reserve);
  } else {
    const bool trains = pass == RnnPass::training;
    call(trains ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE, lengths, x_, m.x, y_, m.y, h_,
         m.hx, m.hy, c_, m.cx, m.cy, w_size, m.w, work_size, m.work, trains ? reserve_size : 0,
         trains ? m.reserve : nullptr);
  }
}

reference::RnnShape Network::shape() const {
  const NetworkOptions& o = options;
  return {o.cell,
          o.input,
          o.hidden,
          o.projection,
          layers,
          o.directions,
          o.lengths,
          o.clip,
          [this](int layer, int id, bool is_bias) {
            return offsets_[offset_index(layer, id, is_bias)];
          },
          [this](int step, int sequence) { return row(step, sequence); },
          rows()};
}

Values Network::with_zero_padding(const Values& sequences) const {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no network is without steps.
  const size_t width = sequences.size() / rows();
  Values kept(sequences.size());
  for (int b = 0; b < batch_; ++b) {
    for (int t = 0; t < options.lengths[b]; ++t) {
      std::copy_n(&sequences[row(t, b) * width], width, &kept[row(t, b) * width]);
    }
  }
  return kept;
}

int Network::running(int step) const {
  return static_cast<int>(std::ranges::count_if(options.lengths, [&](int n) { return n > step; }));
}

size_t Network::row(int step, int sequence) const {
  if (options.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED)
    return static_cast<size_t>(sequence) * steps_ + step;
  size_t before = 0;
  for (int t = 0; t < step; ++t) before += is_padded() ? batch_ : running(t);
  return before + sequence;
}

size_t Network::rows() const {
  return is_padded() ? static_cast<size_t>(steps_) * batch_ : row(steps_, 0);
}

}  // namespace cudnnshim::selftest
