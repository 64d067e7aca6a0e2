#include "loader/cli/target/source/condition.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "registry/levels.h"

namespace cudnnshim::cli::source {
namespace {

// Nothing for what only the build knows.
using Value = std::optional<int64_t>;

struct Operator {
  std::string_view text;
  int rank;
  int64_t (*apply)(int64_t, int64_t);
};

// Values are cut to 32 bits first, so none of these overflows.
constexpr std::array<Operator, 18> operators{{
    {"||", 1, [](int64_t a, int64_t b) -> int64_t { return a != 0 || b != 0; }},
    {"&&", 2, [](int64_t a, int64_t b) -> int64_t { return a != 0 && b != 0; }},
    {"|", 3, [](int64_t a, int64_t b) { return a | b; }},
    {"^", 4, [](int64_t a, int64_t b) { return a ^ b; }},
    {"&", 5, [](int64_t a, int64_t b) { return a & b; }},
    {"==", 6, [](int64_t a, int64_t b) -> int64_t { return a == b; }},
    {"!=", 6, [](int64_t a, int64_t b) -> int64_t { return a != b; }},
    {"<", 7, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {">", 7, [](int64_t a, int64_t b) -> int64_t { return a > b; }},
    {"<=", 7, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {">=", 7, [](int64_t a, int64_t b) -> int64_t { return a >= b; }},
    {"<<", 8, [](int64_t a, int64_t b) { return a << (b & 31); }},
    {">>", 8, [](int64_t a, int64_t b) { return a >> (b & 31); }},
    {"+", 9, [](int64_t a, int64_t b) { return a + b; }},
    {"-", 9, [](int64_t a, int64_t b) { return a - b; }},
    {"*", 10, [](int64_t a, int64_t b) { return a * b; }},
    {"/", 10, [](int64_t a, int64_t b) { return b != 0 ? a / b : 0; }},
    {"%", 10, [](int64_t a, int64_t b) { return b != 0 ? a % b : 0; }},
}};
constexpr int last_logical_rank = 2;

Value combined(const Operator& op, Value a, Value b) {
  if (a && b) return op.apply(static_cast<int32_t>(*a), static_cast<int32_t>(*b));
  if (op.rank > last_logical_rank) return std::nullopt;
  return a ? a : b;
}

// A macro's text in place of its name, and of the arguments that `rest` starts with, if it takes
// any.
std::vector<Token> expanded(const Step& macro, Tokens rest) {
  Tokens text = macro.tokens;
  Arguments parameters;
  Arguments arguments;
  if (!text.empty() && text[0] == "(" &&
      text[0].text.data() == macro.name.text.data() + macro.name.text.size()) {
    parameters = arguments_at(text);
    if (!rest.empty() && rest[0] == "(") arguments = arguments_at(rest);
  }
  std::vector<Token> result;
  for (const Token& token : text.subspan(parameters.length)) {
    Tokens replacement(&token, 1);
    for (size_t i = 0; i < std::min(parameters.each.size(), arguments.each.size()); ++i) {
      const Tokens parameter = parameters.each[i];
      if (!parameter.empty() && parameter[0] == token.text) replacement = arguments.each[i];
    }
    result.insert(result.end(), replacement.begin(), replacement.end());
  }
  rest = rest.subspan(arguments.length);
  result.insert(result.end(), rest.begin(), rest.end());
  return result;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the condition is, which `budget_` limits.
class Evaluator {
 public:
  Evaluator(Tokens condition, const Macros& macros, int level)
      : tokens_(condition.begin(), condition.end()), macros_(macros), level_(1U << level) {}

  Value whole() {
    const Value value = choice();
    return at_ == tokens_.size() && budget_ > 0 ? value : std::nullopt;
  }

  bool asks_about_cudnn = false;

 private:
  bool take(std::string_view text) {
    const bool is_next = at_ < tokens_.size() && tokens_[at_] == text;
    if (is_next) ++at_;
    return is_next;
  }

  Value choice() {
    const Value condition = binary(1);
    if (!take("?")) return condition;
    const Value first = choice();
    take(":");
    const Value second = choice();
    if (!condition) return std::nullopt;
    return *condition != 0 ? first : second;
  }

  Value binary(int least_rank) {
    Value value = unary();
    while (at_ < tokens_.size()) {
      const auto op = std::ranges::find(operators, tokens_[at_].text, &Operator::text);
      if (op == operators.end() || op->rank < least_rank) break;
      ++at_;
      value = combined(*op, value, binary(op->rank + 1));
    }
    return value;
  }

  Value unary() {
    if (at_ == tokens_.size() || --budget_ <= 0) return std::nullopt;
    const Token token = tokens_[at_++];
    if (token == "!" || token == "-") {
      const Value value = unary();
      if (!value) return std::nullopt;
      return token == "!" ? int64_t{*value == 0} : -*value;
    }
    if (token == "(") {
      const Value value = choice();
      take(")");
      return value;
    }
    if (token == "defined") return is_defined();
    if (token.is_name()) return value_of(token.text);
    return static_cast<int32_t>(std::strtoll(std::string(token.text).c_str(), nullptr, 0));
  }

  struct Meaning {
    bool is_known = false;  // Whether the cuDNN decides if it is defined.
    Value number{};
    const Step* macro = nullptr;
  };

  Meaning meaning_of(std::string_view name) {
    Meaning meaning;
    for (const PublicName& row : rows_of(name)) {
      if (row.kind != PublicName::Kind::macro) continue;
      meaning.is_known = true;
      if ((row.levels & level_) != 0) meaning.number = row.number;
    }
    if (!meaning.is_known) {
      for (auto [each, end] = macros_.equal_range(name); each != end; ++each) {
        const auto& [step, where] = each->second;
        meaning.is_known |= where != all_levels();
        if ((where & level_) != 0 && meaning.macro == nullptr) meaning.macro = step;
      }
    }
    asks_about_cudnn |= meaning.is_known;
    return meaning;
  }

  Value is_defined() {
    const bool has_brackets = take("(");
    const Meaning meaning = at_ < tokens_.size() ? meaning_of(tokens_[at_++].text) : Meaning{};
    if (has_brackets) take(")");
    if (!meaning.is_known) return std::nullopt;
    return int64_t{meaning.number || meaning.macro != nullptr};
  }

  Value value_of(std::string_view name) {
    const Meaning meaning = meaning_of(name);
    const Tokens rest = Tokens(tokens_).subspan(at_);
    if (meaning.macro != nullptr && rest.size() < longest) {
      tokens_ = expanded(*meaning.macro, rest);
      at_ = 0;
      return unary();
    }
    if (!rest.empty() && rest[0] == "(") at_ += arguments_at(rest).length;
    return meaning.is_known ? Value(meaning.number.value_or(0)) : std::nullopt;
  }

  // Macros may name each other without end.
  static constexpr size_t longest = 1000;
  int budget_ = 200;

  std::vector<Token> tokens_;
  size_t at_ = 0;
  const Macros& macros_;
  Levels level_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Levels all_levels() {
  Levels all = 0;
  for (const int level : levels) all |= 1U << level;
  return all;
}

std::optional<Levels> levels_where(Tokens condition, const Macros& macros) {
  bool is_decided = std::ranges::none_of(condition, &Token::is_name);
  Levels holds = 0;
  for (const int level : levels) {
    Evaluator evaluator(condition, macros, level);
    const Value value = evaluator.whole();
    if (!value) return std::nullopt;
    if (*value != 0) holds |= 1U << level;
    is_decided |= evaluator.asks_about_cudnn;
  }
  return is_decided ? std::optional(holds) : std::nullopt;
}

}  // namespace cudnnshim::cli::source
