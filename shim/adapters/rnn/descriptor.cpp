// The legacy RNN setters and getters, on a _v8 descriptor. See config.h.
#include "shim/adapters/rnn/config.h"

namespace cudnnshim::adapters {
namespace {

template <class Change>
Status modify(Rnn rnn, Change change) {
  RnnConfig config = RnnConfig::read(rnn);
  change(config);
  // Nothing is lost on a descriptor that is not set yet: setting it resets every option.
  if (config.is_set()) config.write(rnn);
  return CUDNN_STATUS_SUCCESS;
}

template <class Value>
Status answer(Value* out, Value value) {
  require_non_null(out);
  *out = value;
  return CUDNN_STATUS_SUCCESS;
}

// cuDNN 8 gives the _v8 queries no answer for a legacy descriptor. Ours holds a placeholder.
void require_v8(Rnn rnn) {
  require(!RnnConfig::read(rnn).is_legacy(), CUDNN_STATUS_NOT_INITIALIZED);
}

Status set_legacy(Rnn rnn, int hidden_size, int layers, cudnnDropoutDescriptor_t dropout,
                  cudnnRNNInputMode_t input_mode, cudnnDirectionMode_t direction,
                  cudnnRNNMode_t cell, cudnnRNNAlgo_t algo, cudnnDataType_t precision) {
  require(level_knows(precision) && (algo == CUDNN_RNN_ALGO_STANDARD || level_knows(algo)));
  require(precision <= CUDNN_DATA_HALF, CUDNN_STATUS_NOT_SUPPORTED);
  const RnnConfig config{.algo = algo,
                         .cell = cell,
                         .direction = direction,
                         .input_mode = input_mode,
                         .precision = precision,
                         .hidden_size = hidden_size,
                         .projection_size = hidden_size,
                         .layers = layers,
                         .dropout = dropout};
  config.write(rnn);
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

Status set_rnn_v5(Rnn rnn, int hidden_size, int layers, cudnnDropoutDescriptor_t dropout,
                  cudnnRNNInputMode_t input_mode, cudnnDirectionMode_t direction,
                  cudnnRNNMode_t cell, cudnnDataType_t precision) {
  return set_legacy(rnn, hidden_size, layers, dropout, input_mode, direction, cell,
                    CUDNN_RNN_ALGO_STANDARD, precision);
}

Status set_rnn_v6(Handle handle, Rnn rnn, int hidden_size, int layers,
                  cudnnDropoutDescriptor_t dropout, cudnnRNNInputMode_t input_mode,
                  cudnnDirectionMode_t direction, cudnnRNNMode_t cell, cudnnRNNAlgo_t algo,
                  cudnnDataType_t precision) {
  require_non_null(handle);
  return set_legacy(rnn, hidden_size, layers, dropout, input_mode, direction, cell, algo,
                    precision);
}

Status get_rnn_v6(Handle /*handle*/, Rnn rnn, int* hidden_size, int* layers,
                  cudnnDropoutDescriptor_t* dropout, cudnnRNNInputMode_t* input_mode,
                  cudnnDirectionMode_t* direction, cudnnRNNMode_t* cell, cudnnRNNAlgo_t* algo,
                  cudnnDataType_t* precision) {
  require_non_null(hidden_size, layers, dropout, input_mode, direction, cell, algo, precision);
  const RnnConfig config = RnnConfig::read(rnn);
  *hidden_size = config.hidden_size;
  *layers = config.layers;
  *dropout = config.dropout;
  *input_mode = config.input_mode;
  *direction = config.direction;
  *cell = config.cell;
  *algo = config.algo;
  *precision = config.precision;
  return CUDNN_STATUS_SUCCESS;
}

Status set_rnn_math(Rnn rnn, cudnnMathType_t math) {
  require(level_knows(math));
  return modify(rnn, [&](RnnConfig& config) { config.math = math; });
}

Status get_rnn_math(Rnn rnn, cudnnMathType_t* math) {
  return answer(math, RnnConfig::read(rnn).math);
}

Status set_rnn_bias_mode(Rnn rnn, cudnnRNNBiasMode_t bias) {
  require(level_knows(bias));
  return modify(rnn, [&](RnnConfig& config) { config.bias = bias; });
}

Status get_rnn_bias_mode(Rnn rnn, cudnnRNNBiasMode_t* bias) {
  return answer(bias, RnnConfig::read(rnn).bias);
}

Status set_rnn_padding(Rnn rnn, unsigned padding) {
  require(padding <= CUDNN_RNN_PADDED_IO_ENABLED);
  return modify(rnn, [&](RnnConfig& config) { config.flags = padding; });
}

Status get_rnn_padding(Rnn rnn, unsigned* padding) {
  return answer<unsigned>(padding, RnnConfig::read(rnn).flags);
}

// The output projection was never implemented: its size is checked and has no effect.
Status set_rnn_projection(Handle handle, Rnn rnn, int recurrent_size, int output_size) {
  require_non_null(handle);
  require(recurrent_size > 0 && output_size >= 0);
  return modify(rnn, [&](RnnConfig& config) {
    require(recurrent_size <= config.hidden_size, CUDNN_STATUS_NOT_SUPPORTED);
    config.projection_size = recurrent_size;
  });
}

Status get_rnn_projection(Handle /*handle*/, Rnn rnn, int* recurrent_size, int* output_size) {
  check(answer(recurrent_size, RnnConfig::read(rnn).projection_size));
  return answer(output_size, 0);
}

Status set_rnn_clip(Handle /*handle*/, Rnn rnn, cudnnRNNClipMode_t mode, cudnnNanPropagation_t nan,
                    double low, double high) {
  return real::cudnnRNNSetClip_v8(rnn, mode, nan, low, high);
}

Status get_rnn_clip(Handle /*handle*/, Rnn rnn, cudnnRNNClipMode_t* mode,
                    cudnnNanPropagation_t* nan, double* low, double* high) {
  require_non_null(mode, nan, low, high);
  return real::cudnnRNNGetClip_v8(rnn, mode, nan, low, high);
}

Status set_rnn_algorithm(Handle /*handle*/, Rnn rnn, cudnnAlgorithmDescriptor_t descriptor) {
  cudnnAlgorithm_t algorithm{};
  check(get_algorithm(descriptor, &algorithm));
  return modify(rnn, [&](RnnConfig& config) { config.algo = algorithm.algo.RNNAlgo; });
}

Status get_rnn_v8(Rnn rnn, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cell, cudnnRNNBiasMode_t* bias,
                  cudnnDirectionMode_t* direction, cudnnRNNInputMode_t* input_mode,
                  cudnnDataType_t* data_type, cudnnDataType_t* precision, cudnnMathType_t* math,
                  int32_t* input_size, int32_t* hidden_size, int32_t* projection_size,
                  int32_t* layers, cudnnDropoutDescriptor_t* dropout, uint32_t* flags) {
  require_v8(rnn);
  return real::cudnnGetRNNDescriptor_v8(rnn, algo, cell, bias, direction, input_mode, data_type,
                                        precision, math, input_size, hidden_size, projection_size,
                                        layers, dropout, flags);
}

Status rnn_weight_space_size(Handle handle, Rnn rnn, size_t* size) {
  require_v8(rnn);
  return real::cudnnGetRNNWeightSpaceSize(handle, rnn, size);
}

Status rnn_weight_params(Handle handle, Rnn rnn, int32_t layer, size_t size, const void* weights,
                         int32_t id, Tensor matrix_desc, void** matrix, Tensor bias_desc,
                         void** bias) {
  require_v8(rnn);
  return real::cudnnGetRNNWeightParams(handle, rnn, layer, size, weights, id, matrix_desc, matrix,
                                       bias_desc, bias);
}

}  // namespace cudnnshim::adapters
