// The legacy RNN API on cuDNN 7 and 8, which still have it: older spellings, and no TF32.
#include <cstddef>

#include "shim/adapters/rnn/config.h"
#include "shim/adapters/rnn/weights.h"
#include "shim/adapters/support/math_type.h"

namespace cudnnshim::adapters {
namespace {

// The data's type is not known yet. Float precision is the only one that float data can have.
Status set_math(Rnn rnn, cudnnMathType_t math, cudnnDataType_t precision) {
  return real::cudnnSetRNNMatrixMathType(rnn, backend_math(math, precision));
}

// The _v5 spelling has no handle, and cuDNN 8 only asks that there is one.
Handle stand_in_handle() {
  alignas(std::max_align_t) static std::array<char, 1 << 16> zeros{};
  return reinterpret_cast<Handle>(zeros.data());
}

}  // namespace

Status native_set_rnn_v6(Handle handle, Rnn rnn, int hidden_size, int layers,
                         cudnnDropoutDescriptor_t dropout, cudnnRNNInputMode_t input_mode,
                         cudnnDirectionMode_t direction, cudnnRNNMode_t cell, cudnnRNNAlgo_t algo,
                         cudnnDataType_t precision) {
  require(level_knows(precision));
  precision = level_precision(precision);
  check(real::cudnnSetRNNDescriptor_v6(handle, rnn, hidden_size, layers, dropout, input_mode,
                                       direction, cell, algo, precision));
  SideTable<RequestedMath>::get().erase(rnn);
  return set_math(rnn, CUDNN_DEFAULT_MATH, precision);
}

Status native_set_rnn_v5(Rnn rnn, int hidden_size, int layers, cudnnDropoutDescriptor_t dropout,
                         cudnnRNNInputMode_t input_mode, cudnnDirectionMode_t direction,
                         cudnnRNNMode_t cell, cudnnDataType_t precision) {
  if (backend_major() == 7) {
    return real::cudnnSetRNNDescriptor_v5(rnn, hidden_size, layers, dropout, input_mode, direction,
                                          cell, level_precision(precision));
  }
  return native_set_rnn_v6(stand_in_handle(), rnn, hidden_size, layers, dropout, input_mode,
                           direction, cell, CUDNN_RNN_ALGO_STANDARD, precision);
}

Status native_set_rnn_math(Rnn rnn, cudnnMathType_t math) {
  require(level_knows(math));
  RnnConfig held;
  check(real::cudnnGetRNNDescriptor_v6(stand_in_handle(), rnn, &held.hidden_size, &held.layers,
                                       &held.dropout, &held.input_mode, &held.direction, &held.cell,
                                       &held.algo, &held.precision));
  check(set_math(rnn, math, held.precision));
  SideTable<RequestedMath>::get().put(rnn, {math});
  return CUDNN_STATUS_SUCCESS;
}

Status native_get_rnn_math(Rnn rnn, cudnnMathType_t* math) {
  check(real::cudnnGetRNNMatrixMathType(rnn, math));
  *math = requested_math(rnn, *math);
  return CUDNN_STATUS_SUCCESS;
}

Status native_destroy_rnn(Rnn rnn) {
  SideTable<RequestedMath>::get().erase(rnn);
  return real::cudnnDestroyRNNDescriptor(rnn);
}

Status native_rnn_matrix(Handle handle, Rnn rnn, int layer, Tensor x_desc, Filter w_desc,
                         const void* w, int id, Filter matrix_desc, void** matrix) {
  check(real::cudnnGetRNNLinLayerMatrixParams(handle, rnn, layer, x_desc, w_desc, w, id,
                                              matrix_desc, matrix));
  return give_level_shape(matrix_desc);
}

Status native_rnn_bias(Handle handle, Rnn rnn, int layer, Tensor x_desc, Filter w_desc,
                       const void* w, int id, Filter bias_desc, void** bias) {
  check(real::cudnnGetRNNLinLayerBiasParams(handle, rnn, layer, x_desc, w_desc, w, id, bias_desc,
                                            bias));
  return give_level_shape(bias_desc);
}

}  // namespace cudnnshim::adapters
