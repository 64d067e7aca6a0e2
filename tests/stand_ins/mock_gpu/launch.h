#pragma once

#include <array>
#include <span>

#include "tests/stand_ins/mock_gpu/streams.h"

namespace mock {

struct Extent {
  unsigned x, y, z;

  [[nodiscard]] uint64_t count() const { return uint64_t{x} * y * z; }

  friend std::ostream& operator<<(std::ostream& text, const Extent& extent) {
    return text << extent.x << ',' << extent.y << ',' << extent.z;
  }
};

// CUlaunchConfig.
struct Launch {
  struct Attribute {
    int id, unused;
    Extent extent;
    std::array<char, 52> other_values;
  };

  [[nodiscard]] uint64_t blocks_per_cluster() const {
    constexpr int cluster_dimension = 4;
    for (const Attribute& each : std::span(attributes, attribute_count)) {
      if (each.id == cluster_dimension) return each.extent.count();
    }
    return 1;
  }

  Extent grid, block;
  unsigned shared;
  Stream* stream;
  const Attribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

}  // namespace mock
