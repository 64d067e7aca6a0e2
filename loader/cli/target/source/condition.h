// What the condition of an #if comes to with each cuDNN.
#pragma once

#include <map>

#include "loader/cli/target/source/outline.h"

namespace cudnnshim::cli::source {

// A set of levels, as in the registry: bit N for level N.
using Levels = unsigned;
Levels all_levels();

struct Macro {
  const Step* step;
  Levels levels;  // With which the compiler comes to its #define.
};
// Of the whole project, since we do not follow its includes.
using Macros = std::multimap<std::string_view, Macro>;

// The levels with which it holds. Nothing if the build decides that, and not the cuDNN. In a mixed
// condition such as `defined(USE_GPU) && CUDNN_MAJOR >= 8`, the cuDNN decides.
std::optional<Levels> levels_where(Tokens condition, const Macros& macros);

}  // namespace cudnnshim::cli::source
