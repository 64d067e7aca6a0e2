// English for numbers and lists.
#pragma once

#include <string>
#include <vector>

#include "loader/os/text.h"

namespace cudnnshim::cli {

// "a, b and c", or "a, b, c and 4 more".
inline std::string listed(std::vector<std::string> words, size_t most) {
  if (words.size() > most + 1) {
    const size_t more = words.size() - most;
    words.resize(most);
    words.push_back(std::to_string(more) + " more");
  }
  if (words.size() < 2) return joined(words, "");
  const std::string last = words.back();
  words.pop_back();
  return joined(words, ", ") + " and " + last;
}

// "1 file", "2 files".
inline std::string counted(size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace cudnnshim::cli
