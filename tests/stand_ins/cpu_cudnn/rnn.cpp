// The _v8 RNN calls: what the descriptors say, the spaces, and the rules of the algorithms.
#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "tests/stand_ins/cpu_cudnn/recurrence.h"

namespace cudnnshim::cpu {
namespace {

using Rnn = cudnnRNNDescriptor_t;
using RnnData = cudnnRNNDataDescriptor_t;

// A number for each descriptor, for what its getter does not tell.
class Notes {
 public:
  void put(const void* descriptor, int value) {
    const std::lock_guard lock(mutex_);
    values_[descriptor] = value;
  }
  int of(const void* descriptor) {
    const std::lock_guard lock(mutex_);
    return values_[descriptor];
  }

 private:
  std::mutex mutex_;
  std::map<const void*, int> values_;
};

Notes built_batch;
Notes has_fill;

// A batch of sequences in one of the three layouts.
struct Sequences {
  explicit Sequences(RnnData descriptor) {
    real<fn::cudnnGetRNNDataDescriptor>(descriptor, &type, &layout, &longest, &batch, &width, 0,
                                        nullptr, &fill);
    lengths.resize(batch);
    real<fn::cudnnGetRNNDataDescriptor>(descriptor, &type, &layout, &longest, &batch, &width, batch,
                                        lengths.data(), &fill);
    fill = has_fill.of(descriptor) != 0 ? read_element(&fill, type, 0) : NAN;
    for (int t = 0; t < longest; ++t) {
      for (int b = 0; b < batch; ++b) {
        if (t >= lengths[b]) continue;
        const bool is_batch_major = layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
        places.push_back(is_packed()      ? places.size()
                         : is_batch_major ? b * longest + t
                                          : t * batch + b);
      }
    }
  }

  [[nodiscard]] bool is_packed() const { return layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED; }

  [[nodiscard]] Operand at(const void* data) const {
    const int rows = is_packed() ? static_cast<int>(places.size()) : longest * batch;
    return {{type, {rows, width}}, data};
  }

  [[nodiscard]] Values read(const Operand& memory) const {
    const Values all = memory.read();
    Values rows(places.size() * width);
    for (size_t i = 0; i < places.size(); ++i)
      std::copy_n(&all[places[i] * width], width, &rows[i * width]);
    return rows;
  }

  void write(const Operand& memory, const Values& rows, double padding) const {
    Values all(memory.elements(), padding);
    for (size_t i = 0; i < places.size(); ++i)
      std::copy_n(&rows[i * width], width, &all[places[i] * width]);
    memory.write(all);
  }

  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int longest = 0, batch = 0, width = 0;
  double fill = 0;
  std::vector<int> lengths;
  std::vector<size_t> places;  // Of each of the network's rows.
};

// One call's network and input.
struct Problem {
  Problem(Handle handle, Rnn rnn, RnnData x_desc) : x(x_desc) {
    read_descriptor(handle, rnn);
    network.batch = x.batch;
    network.first_row_of_step = {0};
    for (int t = 0; t < x.longest; ++t) {
      for (int b = 0; b < x.batch; ++b) {
        if (t < x.lengths[b]) network.sequence_of_row.push_back(b);
      }
      network.first_row_of_step.push_back(network.rows());
    }
    require(algo == CUDNN_RNN_ALGO_STANDARD || std::ranges::count(x.lengths, x.longest) == x.batch,
            "a persistent algorithm needs sequences of one length", CUDNN_STATUS_NOT_SUPPORTED);
    real<fn::cudnnGetRNNWeightSpaceSize>(handle, standard.get(), &weights_size);
    for (size_t i = 0; i < network.layers * network.directions; ++i) find_weights(handle, i);
  }

  // Inference keeps in its workspace what training keeps in the reserve. Padding costs more.
  [[nodiscard]] size_t work_size(cudnnForwardMode_t mode) const {
    const size_t rows = x.is_packed() ? network.rows() : 2 * x.longest * x.batch;
    return rows * network.hidden * (algo + 1) * sizeof(double) +
           (mode == CUDNN_FWD_MODE_INFERENCE ? reserve_size() : 0);
  }
  [[nodiscard]] size_t reserve_size() const { return network.reserve_elements() * sizeof(double); }

  [[nodiscard]] Operand weights(const void* data) const {
    return {{x.type, {static_cast<int>(weights_size / size_of(x.type))}}, data};
  }
  [[nodiscard]] Operand hidden_state(const void* data) const {
    return state(network.projection, data);
  }
  [[nodiscard]] Operand cell_state(const void* data) const {
    return state(network.hidden, network.cell == CUDNN_LSTM ? data : nullptr);
  }

  void require_built(Rnn rnn) const {
    require(algo != CUDNN_RNN_ALGO_PERSIST_DYNAMIC || built_batch.of(rnn) == x.batch,
            "cudnnBuildRNNDynamic was not called for this descriptor and batch",
            CUDNN_STATUS_NOT_SUPPORTED);
  }

  Sequences x;
  Network network;
  cudnnRNNAlgo_t algo{};
  size_t weights_size = 0;
  // The same descriptor with the standard algorithm: without a device real cuDNN takes no other.
  std::shared_ptr<cudnnRNNStruct> standard;

 private:
  void read_descriptor(Handle handle, Rnn rnn) {
    cudnnRNNBiasMode_t bias{};
    cudnnDirectionMode_t direction{};
    cudnnRNNInputMode_t input_mode{};
    cudnnDataType_t type{}, precision{};
    cudnnMathType_t math{};
    int input = 0, hidden = 0, projection = 0, layers = 0;
    cudnnDropoutDescriptor_t dropout = nullptr;
    uint32_t flags = 0;
    real<fn::cudnnGetRNNDescriptor_v8>(rnn, &algo, &network.cell, &bias, &direction, &input_mode,
                                       &type, &precision, &math, &input, &hidden, &projection,
                                       &layers, &dropout, &flags);
    require(input_mode == CUDNN_LINEAR_INPUT, "it has only linear input",
            CUDNN_STATUS_NOT_SUPPORTED);
    Rnn copy = nullptr;
    real<fn::cudnnCreateRNNDescriptor>(&copy);
    standard.reset(copy, real_status<fn::cudnnDestroyRNNDescriptor, Rnn>);
    real<fn::cudnnSetRNNDescriptor_v8>(copy, CUDNN_RNN_ALGO_STANDARD, network.cell, bias, direction,
                                       input_mode, type, precision, math, input, hidden, projection,
                                       layers, dropout, flags);
    network.precision = precision_of(type, math);
    network.input = input;
    network.hidden = hidden;
    network.projection = projection;
    network.layers = layers;
    network.directions = direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
    read_clip(rnn);
    if (dropout != nullptr) read_dropout(handle, dropout);
  }

  void read_clip(Rnn rnn) {
    cudnnRNNClipMode_t mode{};
    cudnnNanPropagation_t nan{};
    double low = 0, high = 0;
    real<fn::cudnnRNNGetClip_v8>(rnn, &mode, &nan, &low, &high);
    if (mode == CUDNN_RNN_CLIP_NONE) return;
    network.clip_low = low;
    network.clip_high = high;
  }

  void read_dropout(Handle handle, cudnnDropoutDescriptor_t dropout) {
    float share = 0;
    void* states = nullptr;
    unsigned long long seed = 0;
    real<fn::cudnnGetDropoutDescriptor>(dropout, handle, &share, &states, &seed);
    require(share == 0 || states != nullptr, "the dropout descriptor has no states");
    network.dropout = share;
    network.generator = static_cast<uint64_t*>(states);
  }

  void find_weights(Handle handle, size_t pseudo_layer) {
    struct Places {
      std::optional<size_t> matrix, bias;
    };
    const auto places_of = [&](size_t id) {
      alignas(256) static const char base = 0;
      void* matrix = nullptr;
      void* bias = nullptr;
      Tensor shape = nullptr;
      real<fn::cudnnCreateTensorDescriptor>(&shape);
      const std::shared_ptr<cudnnTensorStruct> owner(
          shape, real_status<fn::cudnnDestroyTensorDescriptor, Tensor>);
      real<fn::cudnnGetRNNWeightParams>(handle, standard.get(), pseudo_layer, weights_size, &base,
                                        id, shape, &matrix, shape, &bias);
      const auto place = [&](void* address) -> std::optional<size_t> {
        if (address == nullptr) return std::nullopt;
        return (static_cast<char*>(address) - &base) / size_of(x.type);
      };
      return Places{place(matrix), place(bias)};
    };
    const Places input = places_of(0), recurrent = places_of(network.gates());
    const bool projects = network.projection != network.hidden;
    network.places.push_back({input.matrix.value_or(0), recurrent.matrix.value_or(0), input.bias,
                              recurrent.bias,
                              projects ? places_of(2 * network.gates()).matrix : std::nullopt});
  }

  [[nodiscard]] Operand state(size_t width, const void* data) const {
    const size_t count = network.layers * network.directions * network.batch * width;
    return {{x.type, {static_cast<int>(count)}}, data, Operand::optional};
  }
};

// What real cuDNN is told of the spaces when it checks a call. It has other needs than we have.
constexpr size_t ample = size_t{1} << 40;

void temp_space_sizes(Handle handle, Rnn rnn, cudnnForwardMode_t mode, RnnData x, size_t* work,
                      size_t* reserve) {
  const Problem p(handle, rnn, x);
  validate<fn::cudnnGetRNNTempSpaceSizes>(handle, p.standard.get(), mode, x, work, reserve);
  if (work != nullptr) *work = p.work_size(mode);
  if (reserve != nullptr) *reserve = mode == CUDNN_FWD_MODE_TRAINING ? p.reserve_size() : 0;
}

void rnn_forward(Handle handle, Rnn rnn, cudnnForwardMode_t mode, const int32_t* lengths,
                 RnnData x_desc, const void* x_data, RnnData y_desc, void* y_data, Tensor h_desc,
                 const void* hx_data, void* hy_data, Tensor c_desc, const void* cx_data,
                 void* cy_data, size_t w_size, const void* w_data, size_t work_size,
                 void* work_data, size_t reserve_size, void* reserve_data) {
  Problem p(handle, rnn, x_desc);
  const bool trains = mode == CUDNN_FWD_MODE_TRAINING;
  validate<fn::cudnnRNNForward>(handle, p.standard.get(), mode, lengths, x_desc, x_data, y_desc,
                                y_data, h_desc, hx_data, hy_data, c_desc, cx_data, cy_data, w_size,
                                w_data, ample, work_data, trains ? ample : reserve_size,
                                reserve_data);
  p.require_built(rnn);
  if (!trains) p.network.dropout = 0;
  const Space work(work_data, work_size, p.work_size(mode));
  const Space kept = trains ? Space(reserve_data, reserve_size, p.reserve_size()) : work;
  const Sequences output(y_desc);
  const Operand x = p.x.at(x_data), y = output.at(y_data), w = p.weights(w_data);
  const Operand hx = p.hidden_state(hx_data), hy = p.hidden_state(hy_data);
  const Operand cx = p.cell_state(cx_data), cy = p.cell_state(cy_data);
  launch(handle, [=] {
    kept.spoil();
    States states{hx.read(), cx.read()};
    output.write(y,
                 p.network.forward(p.x.read(x), w.read(), states, static_cast<double*>(kept.data)),
                 output.fill);
    hy.write(states.hidden);
    cy.write(states.cell);
    work.spoil();
  });
}

void rnn_backward_data(Handle handle, Rnn rnn, const int32_t* lengths, RnnData y_desc,
                       const void* y_data, const void* dy_data, RnnData x_desc, void* dx_data,
                       Tensor h_desc, const void* hx_data, const void* dhy_data, void* dhx_data,
                       Tensor c_desc, const void* cx_data, const void* dcy_data, void* dcx_data,
                       size_t w_size, const void* w_data, size_t work_size, void* work_data,
                       size_t reserve_size, void* reserve_data) {
  const Problem p(handle, rnn, x_desc);
  validate<fn::cudnnRNNBackwardData_v8>(handle, p.standard.get(), lengths, y_desc, y_data, dy_data,
                                        x_desc, dx_data, h_desc, hx_data, dhy_data, dhx_data,
                                        c_desc, cx_data, dcy_data, dcx_data, w_size, w_data, ample,
                                        work_data, ample, reserve_data);
  p.require_built(rnn);
  const Space work(work_data, work_size, p.work_size(CUDNN_FWD_MODE_TRAINING));
  const Space kept(reserve_data, reserve_size, p.reserve_size());
  const Sequences output(y_desc);
  const Operand y = output.at(y_data), dy = output.at(dy_data), dx = p.x.at(dx_data),
                w = p.weights(w_data);
  const Operand hx = p.hidden_state(hx_data), dhy = p.hidden_state(dhy_data),
                dhx = p.hidden_state(dhx_data);
  const Operand cx = p.cell_state(cx_data), dcy = p.cell_state(dcy_data),
                dcx = p.cell_state(dcx_data);
  launch(handle, [=] {
    work.spoil();
    States slopes{dhy.read(), dcy.read()};
    const Values rows =
        p.network.backward_data(output.read(y), output.read(dy), w.read(), {hx.read(), cx.read()},
                                slopes, static_cast<double*>(kept.data));
    p.x.write(dx, rows, NAN);
    dhx.write(slopes.hidden);
    dcx.write(slopes.cell);
  });
}

void rnn_backward_weights(Handle handle, Rnn rnn, cudnnWgradMode_t mode, const int32_t* lengths,
                          RnnData x_desc, const void* x_data, Tensor h_desc, const void* hx_data,
                          RnnData y_desc, const void* y_data, size_t w_size, void* dw_data,
                          size_t work_size, void* work_data, size_t reserve_size,
                          void* reserve_data) {
  const Problem p(handle, rnn, x_desc);
  validate<fn::cudnnRNNBackwardWeights_v8>(handle, p.standard.get(), mode, lengths, x_desc, x_data,
                                           h_desc, hx_data, y_desc, y_data, w_size, dw_data, ample,
                                           work_data, ample, reserve_data);
  p.require_built(rnn);
  const Space work(work_data, work_size, p.work_size(CUDNN_FWD_MODE_TRAINING));
  const Space kept(reserve_data, reserve_size, p.reserve_size());
  const Sequences output(y_desc);
  const Operand x = p.x.at(x_data), y = output.at(y_data), hx = p.hidden_state(hx_data),
                dw = p.weights(dw_data);
  launch(handle, [=] {
    work.spoil();
    Values sums(dw.elements());
    p.network.backward_weights(p.x.read(x), output.read(y), hx.read(), sums,
                               static_cast<double*>(kept.data));
    dw.write(sums, 1, mode == CUDNN_WGRAD_MODE_ADD ? 1 : 0);
  });
}

void build_dynamic(Handle /*handle*/, Rnn rnn, int batch) { built_batch.put(rnn, batch); }

void destroy_rnn(Rnn rnn) {
  built_batch.put(rnn, 0);
  real<fn::cudnnDestroyRNNDescriptor>(rnn);
}

void set_rnn_data(RnnData data, cudnnDataType_t type, cudnnRNNDataLayout_t layout, int longest,
                  int batch, int width, const int* lengths, void* fill) {
  real<fn::cudnnSetRNNDataDescriptor>(data, type, layout, longest, batch, width, lengths, fill);
  has_fill.put(data, fill != nullptr ? 1 : 0);
}

const Serve<fn::cudnnGetRNNTempSpaceSizes, temp_space_sizes> serve_temp_space_sizes;
const Serve<fn::cudnnRNNForward, rnn_forward> serve_rnn_forward;
const Serve<fn::cudnnRNNBackwardData_v8, rnn_backward_data> serve_rnn_backward_data;
const Serve<fn::cudnnRNNBackwardWeights_v8, rnn_backward_weights> serve_rnn_backward_weights;
const Serve<fn::cudnnBuildRNNDynamic, build_dynamic> serve_build_dynamic;
const Serve<fn::cudnnDestroyRNNDescriptor, destroy_rnn> serve_destroy_rnn;
const Serve<fn::cudnnSetRNNDataDescriptor, set_rnn_data> serve_set_rnn_data;

}  // namespace
}  // namespace cudnnshim::cpu
