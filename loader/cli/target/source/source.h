// Which cuDNN a folder of C, C++ and CUDA was written for, from the names that it uses.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Why the code does not compile with some cuDNN.
struct Obstacle {
  enum class Kind { absent, other_arguments, refused };

  Kind kind;
  std::string name;  // For a refusal, "#error" or "static_assert".
  os::Path file;     // The first that has it, from the folder.
  int line;
};

struct SourceNeeds {
  // The levels with no obstacle, oldest first.
  [[nodiscard]] std::vector<int> fitting() const;

  int level = 0;                                   // The newest of those with the fewest.
  std::map<int, std::vector<Obstacle>> obstacles;  // For every level.
};

// Nothing if no code there uses cuDNN.
std::optional<SourceNeeds> read_source(const os::Path& folder);

}  // namespace cudnnshim::cli
