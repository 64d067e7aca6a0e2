#include "loader/cli/target/source/tokens.h"

#include <algorithm>
#include <array>
#include <string>

namespace cudnnshim::cli::source {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

size_t length_through(std::string_view text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

// Of a backslash and what it escapes, which may be a line's end.
size_t escape_length(std::string_view text) { return text.starts_with("\\\r\n") ? 3 : 2; }

size_t length_before_line_end_or(std::string_view text, char end) {
  size_t at = 1;
  while (at < text.size() && text[at] != '\n' && text[at] != end) {
    at += text[at] == '\\' ? escape_length(text.substr(at)) : 1;
  }
  return std::min(at, text.size());
}

size_t blank_length(std::string_view text) {
  if (text.starts_with("//")) return length_before_line_end_or(text, '\n');
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text[0] == '\\') return std::min(escape_length(text), text.size());
  // Beyond ASCII, outside strings and comments, there is only the mark that starts a file.
  const auto byte = static_cast<unsigned char>(text[0]);
  return byte <= ' ' || byte >= 0x80 ? 1 : 0;
}

size_t word_length(std::string_view text) {
  const bool is_number = is_digit(text[0]);
  const auto end = std::ranges::find_if_not(
      text, [&](char c) { return starts_name(c) || is_digit(c) || (is_number && c == '\''); });
  const size_t length = end - text.begin();
  constexpr std::array<std::string_view, 5> raw_starts{"R\"", "LR\"", "uR\"", "UR\"", "u8R\""};
  if (std::ranges::count(raw_starts, text.substr(0, length + 1)) == 0) return length;
  const std::string_view rest = text.substr(length + 1);
  return length_through(text, ')' + std::string(rest.substr(0, rest.find('('))) + '"', length);
}

size_t token_length(std::string_view text) {
  if (starts_name(text[0]) || is_digit(text[0])) return word_length(text);
  if (text[0] == '"' || text[0] == '\'') {
    // Prose under `#if 0` has apostrophes, so a quote ends with its line.
    const size_t length = length_before_line_end_or(text, text[0]);
    return length < text.size() && text[length] == text[0] ? length + 1 : length;
  }
  constexpr std::array<std::string_view, 11> pairs{
      "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "->", "::", "##"};
  return std::ranges::count(pairs, text.substr(0, 2)) != 0 ? 2 : 1;
}

}  // namespace

bool Token::is_name() const { return !text.empty() && starts_name(text[0]); }

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  int line = 1;
  bool is_in_directive = false;
  while (!text.empty()) {
    if (text[0] == '\n' && is_in_directive) {
      tokens.push_back({directive_end, line});
      is_in_directive = false;
    }
    size_t length = blank_length(text);
    if (length == 0) {
      length = token_length(text);
      const bool starts_directive = text[0] == '#' && !is_in_directive;
      tokens.push_back({starts_directive ? directive_start : text.substr(0, length), line});
      is_in_directive |= starts_directive;
    }
    line += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
    text.remove_prefix(length);
  }
  if (is_in_directive) tokens.push_back({directive_end, line});
  return tokens;
}

Arguments arguments_at(Tokens tokens) {
  Arguments arguments;
  int depth = 0;
  size_t start = 1;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") --depth;
    if (depth == 0 || (depth == 1 && token == ",")) {
      if (i > 1) arguments.each.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
    if (depth == 0) break;
  }
  arguments.length = std::min(start, tokens.size());
  return arguments;
}

}  // namespace cudnnshim::cli::source
