// Lines for a person. A terminal gets colour and wrapped lines, and a pipe or a file gets neither.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/command.h"

namespace cudnnshim::cli {

// The start of a line, with its indentation.
struct Label {
  enum class Colour { none = 0, red = 31, green = 32, yellow = 33, cyan = 36 };

  std::string_view text{};
  Colour colour = Colour::none;
};

inline constexpr Label error_label{"error:", Label::Colour::red};
inline constexpr Label note_label{"note:", Label::Colour::yellow};

class Terminal {
 public:
  explicit Terminal(os::Stream stream = os::Stream::output);

  // With the home folder as ~. What stands in `backticks` is to be typed, and stays on one line.
  [[nodiscard]] std::string prose(const std::string& text, Label label = {}) const;
  // On one line, as a command to paste must be.
  [[nodiscard]] std::string verbatim(const std::string& text, Label label = {}) const;

 private:
  [[nodiscard]] std::string start_of(Label label) const;

  size_t width_ = 0;  // 0 for no limit.
  bool has_colour_ = false;
};

// These print prose, to stdout and to stderr. What another program has said may have several lines.
void say(const std::string& text, Label label = {});
void say_aside(const std::string& lines, Label label = {});

}  // namespace cudnnshim::cli
