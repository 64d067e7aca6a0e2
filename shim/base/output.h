// Where the log or the trace goes.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/file.h"

namespace cudnnshim {

// It is for one thread at a time.
class Output {
 public:
  // An empty pattern is stderr, and so is a file that cannot be opened: see problem().
  explicit Output(std::string pattern);

  // In a forked child, %p means another file. Returns whether it has changed to that.
  bool follow_fork();

  [[nodiscard]] const os::File& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void open();

  std::string pattern_;
  int process_ = 0;
  std::string name_;
  os::File file_ = os::File::standard_error();
  std::string problem_;
};

// Fills in %p, the process id, and %r, the rank that a launcher gave the process.
std::string expand_file_pattern(std::string_view pattern, int process, std::string_view rank);

}  // namespace cudnnshim
