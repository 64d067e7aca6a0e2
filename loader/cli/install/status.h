// What the doctor asks about an earlier `cudnnshim install`.
#pragma once

#include <string>
#include <vector>

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct InstallStatus {
  // Why `install` should be run again, each as a sentence for the user.
  std::vector<std::string> problems;
  // The names under which the shim is in place and whole.
  std::vector<std::string> served_names;
};

InstallStatus install_status(const Target& target);

}  // namespace cudnnshim::cli
