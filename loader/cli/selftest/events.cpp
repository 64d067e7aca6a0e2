#include "loader/cli/selftest/events.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace cudnnshim::selftest {
namespace {

// A message is a line, which may lie among what others print. ASCII has separators to spare.
constexpr char message_mark = '\x1e';
constexpr char field_mark = '\x1f';
constexpr char line_break = '\v';

}  // namespace

double Message::number(size_t i) const { return std::strtod(text(i).c_str(), nullptr); }

void tell(Event event, const std::vector<std::string>& fields) {
  std::string line{message_mark, static_cast<char>(event)};
  for (const std::string& field : fields) line += field + field_mark;
  std::ranges::replace(line, '\n', line_break);
  std::printf("\n%s\n", line.c_str());
  std::fflush(stdout);
}

std::vector<Message> messages_in(const std::string& output) {
  std::vector<Message> messages;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::erase(line, '\r');
    if (line.size() < 2) continue;
    if (line[0] != message_mark) {
      messages.push_back({Event::text, {line}});
      continue;
    }
    std::ranges::replace(line, line_break, '\n');
    Message message{static_cast<Event>(line[1]), {}};
    std::istringstream fields(line.substr(2));
    for (std::string field; std::getline(fields, field, field_mark);)
      message.fields.push_back(field);
    messages.push_back(message);
  }
  return messages;
}

std::string formatted(const char* format, double value) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), format, value);
  return text.data();
}

}  // namespace cudnnshim::selftest
