// A source file cut down to what depends on the cuDNN that it is compiled with.
#pragma once

#include <optional>

#include "loader/cli/target/source/tokens.h"
#include "symbols/info.h"

namespace cudnnshim::cli::source {

// The registry's rows for a name.
std::span<const PublicName> rows_of(std::string_view name);

struct Step {
  enum class Kind {
    branch,       // #if and its kin. Without `tokens`, a guard against a second inclusion.
    next_branch,  // #elif, and #else as `#elif 1`.
    end_of_branches,
    macro,
    error,
    assertion,
    use,         // Of one of cuDNN's names.
    definition,  // Of one of them, by the project itself.
  };

  Kind kind;
  Token name{};
  std::vector<Token> tokens{};  // A condition, or what follows a macro's name.
  std::optional<int> argument_count{};
};

std::vector<Step> outline_of(Tokens tokens);

}  // namespace cudnnshim::cli::source
