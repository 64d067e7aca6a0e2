// Where the log or the trace goes.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/file.h"

namespace cudnnshim {

class Output {
 public:
  // An empty pattern is stderr, and so is a file that cannot be opened: see problem().
  explicit Output(std::string pattern, os::File::Writes writes = os::File::Writes::at_the_end);

  // In a forked child, %p means another file. Returns whether it has changed to that. No other
  // thread may be using it meanwhile.
  bool follow_fork();

  [[nodiscard]] const os::File& file() const { return *file_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void open();

  std::string pattern_;
  os::File::Writes writes_;
  os::Path folder_;  // The working folder, which the host may leave.
  int process_ = 0;
  std::string name_;
  std::unique_ptr<os::File> file_;
  std::string problem_;
};

// Fills in %p, the process id, and %r, the rank that a launcher gave the process.
std::string expand_file_pattern(std::string_view pattern, int process, std::string_view rank);

}  // namespace cudnnshim
