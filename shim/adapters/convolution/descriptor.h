#pragma once

#include <optional>

#include "shim/adapters/support/owned.h"

namespace cudnnshim::adapters {

// The descriptor to hand to the backend for data of one type: the client's, or a copy with the
// right compute type and math. The client's is never changed, as other threads may be using it.
class EffectiveConvolution {
 public:
  // `math` stands in for the math type that the client has set.
  EffectiveConvolution(Convolution convolution, Tensor data,
                       std::optional<cudnnMathType_t> math = std::nullopt);

  operator Convolution() const { return effective_; }

 private:
  Convolution effective_;
  std::optional<OwnedConvolution> passing_copy_;
};

}  // namespace cudnnshim::adapters
