#include "loader/cli/target/source/outline.h"

#include <algorithm>

namespace cudnnshim::cli::source {
namespace {

class Outliner {
 public:
  explicit Outliner(Tokens tokens) : tokens_(tokens) {
    for (at_ = 0; at_ < tokens_.size(); ++at_) {
      const Token& token = tokens_[at_];
      if (token == directive_start) {
        add_directive();
      } else if ((token == "static_assert" || token == "_Static_assert") && near(1) == "(") {
        add_assertion();
      } else if (token == "enum" || token == "}" || token == ";" || token == ")") {
        is_in_enum_ = token == "enum";
      } else {
        add_name();
      }
    }
  }

  std::vector<Step> steps;

 private:
  using enum Step::Kind;

  [[nodiscard]] Token near(ptrdiff_t offset) const {
    const size_t index = at_ + static_cast<size_t>(offset);
    return index < tokens_.size() ? tokens_[index] : Token{};
  }

  void add_directive() {
    const Token word = near(1);
    const Token name = near(2);
    const Tokens rest = tokens_.subspan(std::min(at_ + 2, tokens_.size()));
    const auto end =
        word == directive_end ? rest.begin() : std::ranges::find(rest, directive_end, &Token::text);
    std::vector<Token> operand(rest.begin(), end);
    const size_t length = operand.size() + 1;
    if (word.text.ends_with("def")) operand.insert(operand.begin(), Token{"defined"});
    if (word.text.ends_with("ndef")) operand.insert(operand.begin(), Token{"!"});

    if (word == "define" && !operand.empty()) {
      steps.push_back({macro, name, {operand.begin() + 1, operand.end()}});
      if (!rows_of(name.text).empty()) steps.push_back({definition, name});
      // Its text is code like any other.
      at_ += 2;
      return;
    }
    if (word.text.starts_with("if")) {
      const bool is_guard = word == "ifndef" && near(5) == "define" && near(6) == name.text;
      steps.push_back(
          {branch, word, is_guard && rows_of(name.text).empty() ? std::vector<Token>() : operand});
    } else if (word.text.starts_with("el")) {
      steps.push_back({next_branch, word, word == "else" ? std::vector{Token{"1"}} : operand});
    } else if (word == "endif") {
      steps.push_back({end_of_branches});
    } else if (word == "error") {
      steps.push_back({error, {"#error", word.line}});
    }
    at_ += length;
  }

  void add_assertion() {
    const Arguments arguments = arguments_at(tokens_.subspan(at_ + 1));
    if (arguments.each.empty()) return;
    const Tokens condition = arguments.each.front();
    steps.push_back({assertion, near(0), {condition.begin(), condition.end()}});
  }

  [[nodiscard]] bool is_defined_here(PublicName::Kind kind) const {
    const Token before = near(-1);
    const Token after = near(1);
    if (after == "=" || (before == "*" && after == ")" && near(2) == "(")) return true;
    if (kind == PublicName::Kind::type) {
      return after == "{" ? before == "enum" || before == "struct" || before == "class"
                          : after == ";" && before != "=" && before != "::" && near(-2) != "using";
    }
    if (kind != PublicName::Kind::function) return is_in_enum_ && (before == "{" || before == ",");
    return after == "(" &&
           near(static_cast<ptrdiff_t>(arguments_at(tokens_.subspan(at_ + 1)).length) + 1) == "{";
  }

  // Nothing where the preprocessor has a say in it.
  [[nodiscard]] std::optional<int> argument_count() const {
    if (near(1) != "(") return std::nullopt;
    const Arguments arguments = arguments_at(tokens_.subspan(at_ + 1));
    const bool varies = std::ranges::any_of(
        tokens_.subspan(at_ + 1, arguments.length),
        [](const Token& token) { return token == directive_start || token == "__VA_ARGS__"; });
    return varies ? std::nullopt : std::optional(static_cast<int>(arguments.each.size()));
  }

  void add_name() {
    const std::span<const PublicName> rows = rows_of(tokens_[at_].text);
    const Token before = near(-1);
    // A member is the project's own, and so is a name that ## puts together.
    if (rows.empty() || before == "." || before == "->" || before == "##" || near(1) == "##")
      return;
    if (is_defined_here(rows.front().kind)) return steps.push_back({definition, near(0)});
    steps.push_back({use, near(0), {}, argument_count()});
  }

  Tokens tokens_;
  size_t at_ = 0;
  bool is_in_enum_ = false;
};

}  // namespace

std::span<const PublicName> rows_of(std::string_view name) {
  if (!name.starts_with("cudnn") && !name.starts_with("CUDNN")) return {};
  const std::span<const PublicName> all = public_names();
  return {std::ranges::lower_bound(all, name, {}, &PublicName::name),
          std::ranges::upper_bound(all, name, {}, &PublicName::name)};
}

std::vector<Step> outline_of(Tokens tokens) { return Outliner(tokens).steps; }

}  // namespace cudnnshim::cli::source
