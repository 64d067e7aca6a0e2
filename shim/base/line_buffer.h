// A line that is being put together.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <charconv>
#include <concepts>
#include <string_view>

namespace cudnnshim {

// Large enough that a call's line, or a crash message, needs no allocation.
using LineBuffer = fmt::basic_memory_buffer<char, 3000>;

inline std::string_view view(const LineBuffer& text) { return {text.data(), text.size()}; }

// `write` gets room for `most` characters, and returns the end of what it wrote. A traced call's
// line has dozens of pieces, so a call for each would be most of its cost.
template <class Write>
[[gnu::always_inline]] inline LineBuffer& append_with(LineBuffer& text, size_t most, Write write) {
  const size_t size = text.size();
  text.reserve(size + most);
  char* start = text.data() + size;
  text.resize(size + (write(start) - start));
  return text;
}

inline LineBuffer& operator<<(LineBuffer& text, char c) {
  text.push_back(c);
  return text;
}

[[gnu::always_inline]] inline LineBuffer& operator<<(LineBuffer& text, std::string_view more) {
  const size_t size = text.size();
  text.resize(size + more.size());
  std::char_traits<char>::copy(text.data() + size, more.data(), more.size());
  return text;
}

template <std::integral Number>
LineBuffer& operator<<(LineBuffer& text, Number number) {
  constexpr size_t most = 20;
  return append_with(text, most,
                     [&](char* at) { return std::to_chars(at, at + most, number).ptr; });
}

// Nanoseconds, written as microseconds with three decimals.
void write_microseconds(LineBuffer& text, uint64_t nanoseconds);

// Text from outside. It cannot end the line or, with `for_json`, the string that it stands in.
void write_escaped(LineBuffer& text, std::string_view foreign, bool for_json);

}  // namespace cudnnshim
