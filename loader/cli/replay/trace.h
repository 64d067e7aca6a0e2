// What a trace holds for a replay.
#pragma once

#include "loader/cli/replay/call.h"
#include "loader/os/os.h"

namespace cudnnshim::replay {

struct Distinct {
  Call call;
  std::string name;
  uint64_t count = 0;  // How often the program made it.
};

struct Trace {
  std::vector<Distinct> calls;  // In the order of the program.
  // How many other calls computed, for each function or reason.
  std::map<std::string, uint64_t> not_replayed;
  uint64_t cut_events = 0;
};

// Throws UsageError for a file that is no trace, or that is past a limit.
Trace read_trace(const os::Path& file);

}  // namespace cudnnshim::replay
