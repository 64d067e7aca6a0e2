// Makes a call ready to run on this cuDNN, with the algorithm or engine that its program would
// take.
#pragma once

#include <memory>

#include "loader/cli/replay/problem.h"

namespace cudnnshim::replay {

// The problem's inputs, seeded, and its result.
class Memory {
 public:
  explicit Memory(const Problem& problem);

  [[nodiscard]] void* of(const Operand& operand) const { return *buffers.at(operand.id); }
  // The result is as new: NaN, unless the problem reads it.
  void renew_result();

  std::map<int64_t, std::unique_ptr<selftest::Buffer>> buffers;  // By the operands' ids.

 private:
  const Problem& problem_;
};

// Both tell each choice before they run it, and throw NotSupported if cuDNN takes none.
selftest::Work legacy_work(selftest::Cudnn& cudnn, const Call& call, const Problem& problem,
                           const Memory& memory);
selftest::Work graph_work(selftest::Cudnn& cudnn, const Call& call, Memory& memory);

// The best of a few rounds.
double microseconds_of(const selftest::Work& work);

}  // namespace cudnnshim::replay
