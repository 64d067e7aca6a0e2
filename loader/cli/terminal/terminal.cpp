#include "loader/cli/terminal/terminal.h"

#include <algorithm>
#include <iostream>
#include <sstream>
#include <utility>

#include "loader/cli/doctor/path_text.h"

namespace cudnnshim::cli {
namespace {

size_t columns_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char c) { return (c & 0xC0) != 0x80; });
}

std::vector<std::string> unbreakable_words(const std::string& text) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char c : text) {
    is_quoted ^= c == '`';
    c == ' ' && !is_quoted ? void(words.emplace_back()) : words.back().push_back(c);
  }
  return words;
}

}  // namespace

Terminal::Terminal(os::Stream stream) {
  constexpr int widest = 100;  // Longer lines are hard to read.
  const std::optional<int> width = os::prepare_terminal(stream);
  width_ = std::min(width.value_or(0), widest);
  has_colour_ = width && os::environment("NO_COLOR").value_or("").empty() &&
                os::environment("TERM") != "dumb";
}

std::string Terminal::start_of(Label label) const {
  std::string text(label.text);
  if (has_colour_ && label.colour != Label::Colour::none)
    text = "\033[1;" + std::to_string(static_cast<int>(label.colour)) + 'm' + text + "\033[0m";
  return text.empty() ? text : text + ' ';
}

std::string Terminal::prose(const std::string& text, Label label) const {
  const std::string shown = printable(without_home(text));
  size_t column = label.text.empty() ? 0 : label.text.size() + 1;
  const size_t indent = label.text.ends_with('.') ? 0 : column;
  std::string lines = start_of(label);
  bool is_first = true;
  for (const std::string& word : unbreakable_words(shown)) {
    if (!std::exchange(is_first, false)) {
      // Some terminals start a new line after a character in their last column.
      const bool fits = width_ == 0 || column + 1 + columns_of(word) < width_;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += columns_of(word);
  }
  return lines + '\n';
}

std::string Terminal::verbatim(const std::string& text, Label label) const {
  return start_of(label) + printable(text) + '\n';
}

void say(const std::string& text, Label label) {
  std::cout << Terminal().prose(text, label) << std::flush;
}

void say_aside(const std::string& lines, Label label) {
  const Terminal terminal(os::Stream::errors);
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    std::cerr << terminal.prose(line, std::exchange(label, {}));
  }
}

}  // namespace cudnnshim::cli
