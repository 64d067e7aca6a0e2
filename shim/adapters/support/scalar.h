#pragma once

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters {

// A scaling factor, which is a double for double data, and a float otherwise.
class Scalar {
 public:
  Scalar(double value, cudnnDataType_t type)
      : wide_(value), narrow_(static_cast<float>(value)), is_wide_(type == CUDNN_DATA_DOUBLE) {}

  operator const void*() const { return is_wide_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  double wide_;
  float narrow_;
  bool is_wide_;
};

}  // namespace cudnnshim::adapters
