#include "shim/adapters/rnn/config.h"

#include "shim/adapters/support/math_type.h"

namespace cudnnshim::adapters {

RnnConfig RnnConfig::read(Rnn rnn) {
  require_non_null(rnn);
  RnnConfig c;
  const Status status = real::cudnnGetRNNDescriptor_v8(
      rnn, &c.algo, &c.cell, &c.bias, &c.direction, &c.input_mode, &c.data_type, &c.precision,
      &c.math, &c.input_size, &c.hidden_size, &c.projection_size, &c.layers, &c.dropout, &c.flags);
  if (status != CUDNN_STATUS_NOT_INITIALIZED) check(status);
  if (const int below = unknown_input_size - c.input_size; below <= CUDNN_DATA_HALF) {
    c.precision = static_cast<cudnnDataType_t>(below);
    c.input_size = unknown_input_size;
  }
  check(real::cudnnRNNGetClip_v8(rnn, &c.clip, &c.clip_nan, &c.clip_low, &c.clip_high));
  return c;
}

void RnnConfig::write(Rnn rnn) const {
  // The precision has no plain place. _v8 rejects half and double with a persistent algorithm,
  // which the legacy setter accepts, and a side table is not seen by another level. So a legacy
  // descriptor says float, and its real precision is how far the placeholder is below the top.
  // test_legacy_rnn.py checks what this assumes.
  const cudnnDataType_t held_precision = is_legacy() ? CUDNN_DATA_FLOAT : precision;
  const int held_input = is_legacy() ? unknown_input_size - precision : input_size;
  check(real::cudnnSetRNNDescriptor_v8(rnn, algo, cell, bias, direction, input_mode, data_type,
                                       held_precision, math, held_input, hidden_size,
                                       projection_size, layers, dropout, flags));
  check(real::cudnnRNNSetClip_v8(rnn, clip, clip_nan, clip_low, clip_high));
}

RnnConfig RnnConfig::completed(int input, cudnnDataType_t data) const {
  require(is_set());
  if (!is_legacy()) {
    require(input == input_size && data == data_type);
    return *this;
  }
  RnnConfig complete = *this;
  complete.input_size = input;
  complete.data_type = data;
  complete.math = backend_math(math, data);
  complete.precision = level_precision(precision);
  return complete;
}

}  // namespace cudnnshim::adapters
