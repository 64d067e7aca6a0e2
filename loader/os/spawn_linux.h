// What all ways of starting a program share.
#pragma once

#include <sys/wait.h>

#include <string>
#include <vector>

#include "loader/os/command.h"

namespace cudnnshim::os {

inline std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

inline std::string ending_of(int status) {
  if (WIFSIGNALED(status)) return "signal " + std::to_string(WTERMSIG(status));
  return WEXITSTATUS(status) != 0 ? "exit code " + std::to_string(WEXITSTATUS(status)) : "";
}

// As run_captured(), with some variables set for it alone. Each is "NAME=VALUE".
Finished run_captured_with(std::vector<std::string> variables, const Path& program,
                           const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const Path& folder = {});

}  // namespace cudnnshim::os
