// A window that slides over an image of any rank, as in convolution and pooling.
#pragma once

#include "tests/stand_ins/cpu_cudnn/tensor.h"

namespace cudnnshim::cpu {

struct Window {
  int rank = 0;
  Dimensions sizes{};
  Dimensions pads{};
  Dimensions strides{};
  Dimensions dilations{1, 1, 1, 1, 1, 1, 1, 1};
};

// Which pixel of the input each tap of the window meets, for each pixel of the output.
struct Taps {
  static constexpr int padding = -1;

  Taps(const Window& window, const Layout& input, const Layout& output);

  [[nodiscard]] int source(size_t tap, size_t pixel) const {
    return sources[tap * outputs + pixel];
  }

  size_t count = 1;
  size_t inputs = 1;
  size_t outputs = 1;
  std::vector<int> sources{0};
};

}  // namespace cudnnshim::cpu
