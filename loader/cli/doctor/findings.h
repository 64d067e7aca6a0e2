// What the doctor has found, and how it is worded for pasting into a shell or a bug report.
#pragma once

#include <string>
#include <vector>

#include "loader/os.h"

namespace cudnnshim::cli {

struct Finding {
  bool is_problem = false;
  std::string cause;
  std::string fix;  // One command. Empty for a note that needs none.

  friend bool operator==(const Finding&, const Finding&) = default;
};

class Findings {
 public:
  void problem(std::string cause, std::string fix) {
    add({true, std::move(cause), std::move(fix)});
  }
  void note(std::string cause, std::string fix = {}) {
    add({false, std::move(cause), std::move(fix)});
  }
  void add(Finding finding);

  [[nodiscard]] bool has_problem() const;
  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

// As one word of a command, with the home folder left to the shell.
std::string for_shell(const os::Path& path);

// With the home folder as ~ wherever a path starts with it.
std::string without_home(std::string text);

}  // namespace cudnnshim::cli
