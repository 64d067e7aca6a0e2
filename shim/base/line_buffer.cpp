#include "shim/base/line_buffer.h"

#include <algorithm>
#include <array>
#include <bit>

namespace cudnnshim {
namespace {

// The length of the UTF-8 character that the bytes start with, or 0. JSON allows nothing else.
size_t character_length(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > bytes.size()) return 0;
  char32_t code = first & (0x7F >> length);
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const char32_t lowest = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  return code >= lowest && code <= 0x10FFFF && (code & ~0x7FFU) != 0xD800 ? length : 0;
}

}  // namespace

void write_microseconds(LineBuffer& text, uint64_t nanoseconds) {
  const auto digit = [&](uint64_t place) {
    return static_cast<char>('0' + nanoseconds / place % 10);
  };
  const std::array fraction{'.', digit(100), digit(10), digit(1)};
  text << nanoseconds / 1000 << std::string_view(fraction.data(), fraction.size());
}

void write_escaped(LineBuffer& text, std::string_view foreign, bool for_json) {
  while (!foreign.empty()) {
    const char c = foreign[0];
    const size_t length = character_length(foreign);
    if (length == 0) {
      text << "\xEF\xBF\xBD";  // The replacement character.
    } else if (length == 1 && c < ' ') {
      fmt::format_to(fmt::appender(text), "\\u{:04x}", static_cast<int>(c));
    } else {
      if (for_json && (c == '"' || c == '\\')) text << '\\';
      text << foreign.substr(0, length);
    }
    foreign.remove_prefix(std::max<size_t>(length, 1));
  }
}

}  // namespace cudnnshim
