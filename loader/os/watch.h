// Runs a command as it is, and sees what it and its children load.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/command.h"
#include "loader/os/search_path.h"

namespace cudnnshim::os {

// Windows tells only what has loaded.
inline constexpr bool watch_sees_requests = !is_windows;

struct WatchedProcess {
  struct Request {
    std::string name;
    Path asker;
    Path file;  // At which the search ended. Empty if there was none.
  };

  Path program;
  std::vector<Path> loaded{};

  std::vector<Request> requests{};
  // NVIDIA's libraries that a file links and that do not lie beside it, for when that file is gone.
  std::vector<Request> links{};
  std::optional<Places> path{};  // As search_path_from() gives it.
};

struct Watched {
  Finished finished;
  std::vector<WatchedProcess> processes;
};

// The command ends the tool's own arguments. `helpers` is the shim's lib/cudnnshim. With
// `spares_output`, the command's stdout goes to stderr. Throws std::system_error if it cannot be
// started.
Watched watch(std::vector<std::string> command, const Path& helpers, bool spares_output);

// The same for a program that is run as by run_captured(). Several threads may do this at once.
Watched watch_captured(const Path& program, const std::vector<std::string>& arguments,
                       const Path& helpers, std::chrono::seconds limit);

}  // namespace cudnnshim::os
