// Keeps TF32 away from levels that never had it. From cuDNN 8 on, float data is rounded to
// 10 bits of mantissa under both DEFAULT and TENSOR_OP math, and only FMA math prevents that.
#pragma once

#include "shim/adapters/support/adapter.h"
#include "shim/adapters/support/side_table.h"
#include "shim/base/settings.h"

namespace cudnnshim::adapters {

inline cudnnMathType_t backend_math(cudnnMathType_t requested, cudnnDataType_t data) {
  const bool permits_tf32 = data == CUDNN_DATA_FLOAT &&
                            (requested == CUDNN_DEFAULT_MATH || requested == CUDNN_TENSOR_OP_MATH);
  const bool forbidden = permits_tf32 && level() <= 7 && backend_major() >= 8 && !settings().tf32;
  return forbidden ? CUDNN_FMA_MATH : requested;
}

// What the client set, for the getter of a descriptor that holds backend_math() itself.
struct RequestedMath {
  cudnnMathType_t value;
};

inline cudnnMathType_t requested_math(const void* descriptor, cudnnMathType_t held) {
  if (held != CUDNN_FMA_MATH) return held;
  const auto requested = SideTable<RequestedMath>::get().find(descriptor);
  return requested ? requested->value : CUDNN_DEFAULT_MATH;
}

}  // namespace cudnnshim::adapters
