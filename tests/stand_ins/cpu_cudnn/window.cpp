#include "tests/stand_ins/cpu_cudnn/window.h"

namespace cudnnshim::cpu {

// The table grows by one dimension at a time.
Taps::Taps(const Window& window, const Layout& input, const Layout& output) {
  for (int i = 0; i < window.rank; ++i) {
    const int length = input.sizes[i + 2];
    const int steps = output.sizes[i + 2];
    std::vector<int> grown;
    for (size_t tap = 0; tap < count * window.sizes[i]; ++tap) {
      const int start = static_cast<int>(tap % window.sizes[i]) * window.dilations[i];
      for (size_t pixel = 0; pixel < outputs; ++pixel) {
        const int outer = source(tap / window.sizes[i], pixel);
        for (int step = 0; step < steps; ++step) {
          const int at = start + step * window.strides[i] - window.pads[i];
          const bool is_inside = outer != padding && at >= 0 && at < length;
          grown.push_back(is_inside ? outer * length + at : padding);
        }
      }
    }
    sources = std::move(grown);
    count *= window.sizes[i];
    inputs *= length;
    outputs *= steps;
  }
}

}  // namespace cudnnshim::cpu
