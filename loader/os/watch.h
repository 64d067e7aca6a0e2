// Runs a command as it is, and sees what it and its children load.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

struct WatchedProcess {
  struct Request {
    std::string name;
    Path asker;
    Path file;  // At which the search ended. Empty if there was none.
  };

  Path program;
  std::vector<Path> loaded{};
  // Only Linux tells these.
  std::vector<Request> requests{};
  std::optional<std::vector<Path>> library_path{};
};

struct Watched {
  std::string ending;  // As in Finished.
  std::vector<WatchedProcess> processes;
};

// The command ends the tool's own arguments. `helpers` is the shim's lib/cudnnshim. With
// `spares_output`, the command's stdout goes to stderr. Throws std::system_error if it cannot be
// started.
Watched watch(std::vector<std::string> command, const Path& helpers, bool spares_output);

}  // namespace cudnnshim::os
