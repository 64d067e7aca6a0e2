#pragma once

#include <string>
#include <vector>

namespace cudnnshim::cli {

// As exec takes them.
inline std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace cudnnshim::cli
