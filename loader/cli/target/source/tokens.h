// C and C++ as tokens, without the comments.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace cudnnshim::cli::source {

// Each directive lies between these two, which no source can spell.
inline constexpr std::string_view directive_start = "<#", directive_end = "#>";

struct Token {
  [[nodiscard]] bool is_name() const;
  bool operator==(std::string_view other) const { return text == other; }

  std::string_view text;  // A string or a character has its quotes.
  int line = 0;
};
using Tokens = std::span<const Token>;

// They point into the text.
std::vector<Token> tokens_of(std::string_view text);

// What stands between the commas in the brackets that `tokens` starts with.
struct Arguments {
  std::vector<Tokens> each;
  size_t length = 0;  // With the brackets.
};
Arguments arguments_at(Tokens tokens);

}  // namespace cudnnshim::cli::source
