// Where the log or the trace goes.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace cudnnshim {

class Output {
 public:
  // An empty pattern is stderr, and so is a file that cannot be opened: see problem().
  explicit Output(const std::string& pattern);

  // Whole lines from different threads do not mix.
  void write(std::string_view lines) const;

  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::FILE* file_ = stderr;
  std::string problem_;
};

// Fills in %p, the process id, and %r, the rank that a launcher gave the process.
std::string expand_file_pattern(std::string_view pattern, int process, std::string_view rank);

}  // namespace cudnnshim
