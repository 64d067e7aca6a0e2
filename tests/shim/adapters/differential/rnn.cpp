#include <utility>

#include "tests/shim/adapters/differential/transcript.h"

namespace cudnnshim::test {
namespace {

void locate(Transcript& t, Rnn rnn, Tensor x, Filter w, uintptr_t base, int layer, int id) {
  static Filter part = t.cudnn.filter({1, 1, 1});
  const auto* weights = reinterpret_cast<const void*>(base);  // NOLINT(performance-no-int-to-ptr)
  const auto ask = [&](const char* what, const auto& function) {
    void* address = nullptr;
    if (t.call(what, function(stand_in_handle(), rnn, layer, x, w, weights, id, part, &address),
               layer, id, base)) {
      Transcript::show(address);
      t.show_filter(part);
    }
  };
  ask("matrix", t.cudnn.cudnnGetRNNLinLayerMatrixParams);
  ask("bias", t.cudnn.cudnnGetRNNLinLayerBiasParams);
}

void show_options(Transcript& t, Rnn rnn) {
  Cudnn& n = t.cudnn;
  cudnnHandle_t handle = stand_in_handle();
  Sizes sizes(4);
  cudnnDropoutDescriptor_t dropout = nullptr;
  cudnnRNNInputMode_t input{};
  cudnnDirectionMode_t direction{};
  cudnnRNNMode_t cell{};
  cudnnRNNAlgo_t algo{};
  cudnnDataType_t precision{};
  cudnnMathType_t math{};
  cudnnRNNBiasMode_t bias{};
  cudnnRNNClipMode_t clip{};
  cudnnNanPropagation_t nan{};
  unsigned padding = 0;
  double low = 0;
  double high = 0;
  const auto get = [&](const auto& function) {
    return function(handle, rnn, sizes.data(), &sizes[1], &dropout, &input, &direction, &cell,
                    &algo, &precision);
  };
  t.call("options", n.level == 7 ? get(n.cudnnGetRNNDescriptor) : get(n.cudnnGetRNNDescriptor_v6));
  n.cudnnGetRNNProjectionLayers(handle, rnn, &sizes[2], &sizes[3]);
  n.cudnnGetRNNMatrixMathType(rnn, &math);
  n.cudnnGetRNNBiasMode(rnn, &bias);
  n.cudnnGetRNNPaddingMode(rnn, &padding);
  n.cudnnRNNGetClip(handle, rnn, &clip, &nan, &low, &high);
  Transcript::show(sizes, dropout, input, direction, cell, algo, precision, math, bias, padding,
                   clip, nan, low, high);
}

void change_option(Transcript& t, Rnn rnn, bool& is_plain) {
  Cudnn& n = t.cudnn;
  cudnnHandle_t handle = stand_in_handle();
  const int which = t.between(0, 6);
  const Sizes v{t.mostly(0, 1), t.mostly(0, 1), t.mostly(0, 3),
                t.mostly(1, 5), t.mostly(1, 3), t.between(0, 2)};
  // 7.6 asks the GPU whether it can run the other algorithms.
  const auto algo = n.level == 7 ? CUDNN_RNN_ALGO_STANDARD : t.mostly<cudnnRNNAlgo_t>(0, 3);
  const auto input = static_cast<cudnnRNNInputMode_t>(v[0]);
  const auto direction = static_cast<cudnnDirectionMode_t>(v[1]);
  const auto cell = static_cast<cudnnRNNMode_t>(v[2]);
  const auto type = static_cast<cudnnDataType_t>(v[5]);
  if (which == 0)
    t.call("math", n.cudnnSetRNNMatrixMathType(rnn, static_cast<cudnnMathType_t>(v[2])), v[2]);
  if (which == 1)
    t.call("bias mode", n.cudnnSetRNNBiasMode(rnn, static_cast<cudnnRNNBiasMode_t>(v[2])), v[2]);
  if (which == 2) t.call("padding", n.cudnnSetRNNPaddingMode(rnn, v[0]), v[0]);
  if (which == 3) t.call("projection", n.cudnnSetRNNProjectionLayers(handle, rnn, v[3], 0), v[3]);
  if (which == 4)
    t.call("clip",
           n.cudnnRNNSetClip(handle, rnn, t.mostly<cudnnRNNClipMode_t>(0, 1), {}, v[2], v[3]), v);
  // Real 8.9 judges a _v6 call by the algorithm and data type that the descriptor had before.
  const bool may_set = std::exchange(
      is_plain, is_plain && !(n.level == 8 && (which == 6 || (which == 5 && algo != 0))));
  if (which == 5 && may_set)
    t.call("v6",
           n.cudnnSetRNNDescriptor_v6(handle, rnn, v[3], v[4], nullptr, input, direction, cell,
                                      algo, type),
           v, algo);
  if (which == 6 && n.level == 7)
    t.call("v5", n.cudnnSetRNNDescriptor_v5(rnn, v[3], v[4], nullptr, input, direction, cell, type),
           v);
  if (which == 6 && n.level == 8)
    t.call("v8", n.cudnnSetRNNDescriptor_v8(rnn, {}, CUDNN_LSTM, CUDNN_RNN_DOUBLE_BIAS, {}, {}, {},
                                            {}, {}, 3, 5, 5, 2, nullptr, 0));
}

void show_layout(Transcript& t, Rnn rnn, cudnnDataType_t type, int pseudo_layers) {
  Tensor x = t.cudnn.tensor({2, 5, 1}, type);
  size_t size = 0;
  if (!t.call("size", t.cudnn.cudnnGetRNNParamsSize(stand_in_handle(), rnn, x, &size, type)))
    return;
  Transcript::show(size);
  Filter w = t.cudnn.filter({static_cast<int>(size), 1, 1}, type);
  for (int layer = 0; layer < pseudo_layers; ++layer) {
    for (int id = 0; id <= 8; ++id) locate(t, rnn, x, w, 4096, layer, id);
  }
}

}  // namespace

void rnn_option_calls(Transcript& t) {
  Cudnn& n = t.cudnn;
  cudnnHandle_t handle = stand_in_handle();
  Rnn rnn = n.rnn(handle, 4, 2, CUDNN_LSTM, CUDNN_UNIDIRECTIONAL);
  const auto precision = t.mostly<cudnnDataType_t>(0, 9);
  t.call("precision",
         n.cudnnSetRNNDescriptor_v6(handle, rnn, 4, 2, nullptr, {}, {}, CUDNN_LSTM, {}, precision),
         precision);
  bool is_plain = true;
  for (int i = 0; i < 5; ++i) {
    change_option(t, rnn, is_plain);
    show_options(t, rnn);
  }

  const auto type = static_cast<cudnnDataType_t>(t.between(0, 3));
  const auto other = t.between(0, 9) == 0 ? CUDNN_DATA_FLOAT : type;
  const int width = t.between(3, 5);
  Tensor x = n.tensor({2, width, 1}, type);
  size_t size = 0;
  if (t.call("size", n.cudnnGetRNNParamsSize(handle, rnn, x, &size, other), type, other, width))
    Transcript::show(size);
  if (n.level == 8 && t.call("v8 size", n.cudnnGetRNNWeightSpaceSize(handle, rnn, &size)))
    Transcript::show(size);
  const int layer = t.mostly(0, 2);
  const int id = layer < 0 ? 0 : t.mostly(0, 8);  // 7.6 misses a layer and an id that are both -1.
  locate(t, rnn, x, n.filter({99999, 1, 1}, other), t.between(0, 1) * uintptr_t{4096}, layer, id);

  // Only arguments that are rejected: for others, cuDNN 9 needs a GPU to answer.
  const std::vector growing{x, n.tensor({3, width, 1}, type)};
  if (type <= CUDNN_DATA_HALF)
    t.call("workspace", n.cudnnGetRNNWorkspaceSize(handle, rnn, 2, growing.data(), &size));

  auto* data = Cudnn::create<cudnnRNNDataDescriptor_t>(n.cudnnCreateRNNDataDescriptor);
  const Sizes lengths{t.mostly(1, 4), t.mostly(1, 4)};
  if (type <= CUDNN_DATA_HALF)
    t.call("padded data",
           n.cudnnSetRNNDataDescriptor(data, type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, 4, 2,
                                       3, lengths.data(), nullptr),
           type, lengths);
  t.call("destroy", n.cudnnDestroyRNNDescriptor(rnn));
}

// Every cell, direction, input mode, type, bias mode and projection.
void every_rnn_layout(Transcript& t) {
  Cudnn& n = t.cudnn;
  cudnnHandle_t handle = stand_in_handle();
  for (int number = 0; number < 4 * 2 * 3 * (n.level >= 7 ? 2 * 4 * 2 : 1); ++number) {
    int rest = number;
    const auto digit = [&](int base) { return std::exchange(rest, rest / base) % base; };
    const auto cell = static_cast<cudnnRNNMode_t>(digit(4));
    const auto direction = static_cast<cudnnDirectionMode_t>(digit(2));
    const auto type = static_cast<cudnnDataType_t>(digit(3));
    std::cout << "\nlayout " << number;
    Rnn rnn = n.rnn(handle, 5, 2, cell, direction, type);
    if (n.level >= 7) {
      const auto input = static_cast<cudnnRNNInputMode_t>(digit(2));
      t.call("v6", n.cudnnSetRNNDescriptor_v6(handle, rnn, 5, 2, nullptr, input, direction, cell,
                                              {}, type));
      t.call("bias mode", n.cudnnSetRNNBiasMode(rnn, static_cast<cudnnRNNBiasMode_t>(digit(4))));
      t.call("projection", n.cudnnSetRNNProjectionLayers(handle, rnn, digit(2) == 0 ? 5 : 3, 0));
    }
    show_layout(t, rnn, type, direction == CUDNN_BIDIRECTIONAL ? 4 : 2);
  }
}

}  // namespace cudnnshim::test
