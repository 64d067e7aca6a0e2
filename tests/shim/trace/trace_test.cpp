#include <doctest/doctest.h>

#include <random>
#include <regex>

#include "loader/os/memory.h"
#include "shim/base/line_buffer.h"
#include "shim/trace/filter.h"

namespace cudnnshim::trace {
namespace {

TEST_CASE("a glob matches what its regular expression does") {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 6, ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  };
  int matches = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string glob = word("aB*?");
    const std::string name = word("ab");
    std::string expression;
    for (const char c : glob) expression += c == '*' ? ".*" : c == '?' ? "." : std::string(1, c);
    const bool expected = std::regex_match(name, std::regex(expression, std::regex::icase));
    CHECK_MESSAGE(matches_glob(glob, name) == expected, glob, " ", name);
    matches += expected ? 1 : 0;
  }
  CHECK(matches > 200);
}

TEST_CASE("only whole and valid UTF-8 passes into JSON") {
  const auto escaped = [](std::string_view foreign) {
    LineBuffer text;
    write_escaped(text, foreign, true);
    return std::regex_replace(std::string(view(text)), std::regex("\xEF\xBF\xBD"), "?");
  };
  CHECK(escaped("\xC3\xA9\xE6\x97\xA5\xF0\x9F\x98\x80") == "\xC3\xA9\xE6\x97\xA5\xF0\x9F\x98\x80");
  CHECK(escaped("\xE6\x97") == std::string(2, '?'));          // Cut short.
  CHECK(escaped("\xC0\x80") == std::string(2, '?'));          // Too long for its value.
  CHECK(escaped("\xED\xA0\x80") == std::string(3, '?'));      // A surrogate.
  CHECK(escaped("\xF4\x90\x80\x80") == std::string(4, '?'));  // Past the last character.
}

TEST_CASE("memory is readable only where it is mapped") {
  const int value = 0;
  CHECK(os::is_readable(&value, sizeof value));
  CHECK_FALSE(os::is_readable(nullptr, 0));
  CHECK_FALSE(os::is_readable(reinterpret_cast<const void*>(16), 1));
  CHECK_FALSE(os::is_readable(&value, size_t{1} << 40));
  CHECK_FALSE(os::is_readable(&value, ~size_t{0}));
}

}  // namespace
}  // namespace cudnnshim::trace
