// Seeded data that is never stored, and what a problem gives for it at a few places, in float64.
#pragma once

#include "loader/cli/replay/problem.h"

namespace cudnnshim::replay {

// In [-1, 1], and exact in the operand's type.
double seeded(const Operand& operand, size_t offset);

struct Sample {
  std::vector<size_t> offsets;  // In the result.
  selftest::Values expected;
  size_t terms;  // Of each sum, at most.
};

Sample sample_of(const Problem& problem);

}  // namespace cudnnshim::replay
