// Multi-head attention without TF32.
#include "shim/adapters/support/math_type.h"

namespace cudnnshim::adapters {

using Attention = cudnnAttnDescriptor_t;
using Dropout = cudnnDropoutDescriptor_t;

Status set_attention(Attention attention, unsigned mode, int heads, double scale,
                     cudnnDataType_t type, cudnnDataType_t precision, cudnnMathType_t math,
                     Dropout inner_dropout, Dropout outer_dropout, int q, int k, int v,
                     int q_projected, int k_projected, int v_projected, int o_projected,
                     int longest_qo, int longest_kv, int batch, int beam) {
  require(level_knows(math));
  check(real::cudnnSetAttnDescriptor(attention, mode, heads, scale, type, precision,
                                     backend_math(math, type), inner_dropout, outer_dropout, q, k,
                                     v, q_projected, k_projected, v_projected, o_projected,
                                     longest_qo, longest_kv, batch, beam));
  SideTable<RequestedMath>::get().put(attention, {math});
  return CUDNN_STATUS_SUCCESS;
}

Status get_attention(Attention attention, unsigned* mode, int* heads, double* scale,
                     cudnnDataType_t* type, cudnnDataType_t* precision, cudnnMathType_t* math,
                     Dropout* inner_dropout, Dropout* outer_dropout, int* q, int* k, int* v,
                     int* q_projected, int* k_projected, int* v_projected, int* o_projected,
                     int* longest_qo, int* longest_kv, int* batch, int* beam) {
  check(real::cudnnGetAttnDescriptor(
      attention, mode, heads, scale, type, precision, math, inner_dropout, outer_dropout, q, k, v,
      q_projected, k_projected, v_projected, o_projected, longest_qo, longest_kv, batch, beam));
  if (math != nullptr) *math = requested_math(attention, *math);
  return CUDNN_STATUS_SUCCESS;
}

Status destroy_attention(Attention attention) {
  SideTable<RequestedMath>::get().erase(attention);
  return real::cudnnDestroyAttnDescriptor(attention);
}

}  // namespace cudnnshim::adapters
