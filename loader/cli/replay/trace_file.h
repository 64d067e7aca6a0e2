// Finds the events in a JSON trace, one at a time, however large the file is.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "loader/os/os.h"

namespace cudnnshim::replay {

struct TraceEvent {
  std::string name;
  bool is_heading = false;  // It says which cuDNN a process has, and is no call.
  uint64_t process = 0;
  std::map<std::string, std::string> arguments;

  // Empty if it has none of that name.
  [[nodiscard]] std::string argument(const std::string& key) const;
};

// Gives the headings and the program's own calls. Other text may lie between them, as it does on
// stderr. Returns how many events were cut short. Throws UsageError for a file that is no trace.
uint64_t read_events(const os::Path& file, const std::function<void(const TraceEvent&)>& take);

}  // namespace cudnnshim::replay
