// Whether a change has left a program worse off, by what it did before and does now.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

class Outcomes {
 public:
  explicit Outcomes(const Target& before);

  // Who is worse off in `after`, or nothing. While `has_more_work`, one that failed before may
  // still be on its way.
  [[nodiscard]] std::string harmed_in(const Target& after, bool has_more_work) const;

 private:
  std::map<std::string, int> ranks_;
};

}  // namespace cudnnshim::cli
