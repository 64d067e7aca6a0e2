// What a child process tells the command as it goes, so that a crash loses nothing.
#pragma once

#include <string>
#include <vector>

namespace cudnnshim::selftest {

enum class Event : char {
  text = ' ',          // A line that the shim or cuDNN printed.
  backend = 'b',       // version, CUDA major, path
  device = 'd',        // name, compute capability, the driver's CUDA, whether it is the stand-in
  not_served = 'n',    // why: the machine has nothing for this level to run on
  cannot_start = 'u',  // why: it has, but cudnnCreate fails
  family = 'F',        // name
  family_done = 'D',
  case_begun = 'c',  // name
  error = 'e',       // quantity, error, limit: the worst of the case
  passed = 'p',      // the functions that it called
  failed = 'f',      // why
  skipped = 's',     // why
  timing = 't',      // function, native function, microseconds of each
  chosen = 'h',      // in a replay: the algorithm or engine in words, and the call with it as JSON
  timed = 'm',       // in a replay: microseconds
};

struct Message {
  Event event;
  std::vector<std::string> fields;

  [[nodiscard]] std::string text(size_t i) const { return i < fields.size() ? fields[i] : ""; }
  [[nodiscard]] double number(size_t i) const;
};

void tell(Event event, const std::vector<std::string>& fields = {});
std::vector<Message> messages_in(const std::string& output);

// As printf does.
std::string formatted(const char* format, double value);
inline std::string exactly(double value) { return formatted("%.17g", value); }

}  // namespace cudnnshim::selftest
