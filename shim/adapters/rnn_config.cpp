#include "shim/adapters/rnn_config.h"

#include "shim/adapters/math_type.h"

namespace cudnnshim::adapters {

RnnConfig RnnConfig::read(Rnn rnn) {
  require_non_null(rnn);
  RnnConfig c;
  const Status status = real::cudnnGetRNNDescriptor_v8(
      rnn, &c.algo, &c.cell, &c.bias, &c.direction, &c.input_mode, &c.data_type, &c.precision,
      &c.math, &c.input_size, &c.hidden_size, &c.projection_size, &c.layers, &c.dropout, &c.flags);
  if (status != CUDNN_STATUS_NOT_INITIALIZED) check(status);
  check(real::cudnnRNNGetClip_v8(rnn, &c.clip, &c.clip_nan, &c.clip_low, &c.clip_high));
  return c;
}

void RnnConfig::write(Rnn rnn) const {
  check(real::cudnnSetRNNDescriptor_v8(rnn, algo, cell, bias, direction, input_mode, data_type,
                                       precision, math, input_size, hidden_size, projection_size,
                                       layers, dropout, flags));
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
