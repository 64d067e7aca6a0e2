// A line that is being put together.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <concepts>
#include <string_view>

namespace cudnnshim {

// Large enough that a call's line, or a crash message, needs no allocation.
using LineBuffer = fmt::basic_memory_buffer<char, 3000>;

inline std::string_view view(const LineBuffer& text) { return {text.data(), text.size()}; }

inline LineBuffer& operator<<(LineBuffer& text, char c) {
  text.push_back(c);
  return text;
}

inline LineBuffer& operator<<(LineBuffer& text, std::string_view more) {
  const size_t size = text.size();
  text.resize(size + more.size());
  more.copy(text.data() + size, more.size());
  return text;
}

template <std::integral Number>
LineBuffer& operator<<(LineBuffer& text, Number number) {
  const fmt::format_int digits(number);
  return text << std::string_view(digits.data(), digits.size());
}

// Nanoseconds, written as microseconds with three decimals.
void write_microseconds(LineBuffer& text, uint64_t nanoseconds);

// Text from outside. It cannot end the line or, with `for_json`, the string that it stands in.
void write_escaped(LineBuffer& text, std::string_view foreign, bool for_json);

}  // namespace cudnnshim
