// A line that is being put together.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <charconv>
#include <concepts>
#include <cstring>
#include <string_view>

namespace cudnnshim {

// Large enough that a call's line, or a crash message, needs no allocation.
using LineBuffer = fmt::basic_memory_buffer<char, 3000>;

inline std::string_view view(const LineBuffer& text) { return {text.data(), text.size()}; }

template <size_t width>
[[gnu::always_inline]] inline void copy_both_ends(char* to, std::string_view piece) {
  std::memcpy(to, piece.data(), width);
  std::memcpy(to + piece.size() - width, piece.data() + piece.size() - width, width);
}

// Returns the end of the copy. Most pieces of a line are too short to be worth a call of memcpy.
[[gnu::always_inline]] inline char* copy_piece(char* to, std::string_view piece) {
  const size_t size = piece.size();
  if (size == 1) {
    *to = piece[0];
  } else if (size > 32) {
    std::memcpy(to, piece.data(), size);
  } else if (size >= 16) {
    copy_both_ends<16>(to, piece);
  } else if (size >= 8) {
    copy_both_ends<8>(to, piece);
  } else if (size >= 4) {
    copy_both_ends<4>(to, piece);
  } else if (size != 0) {
    copy_both_ends<2>(to, piece);
  }
  return to + size;
}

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
  copy_piece(text.data() + size, more);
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
