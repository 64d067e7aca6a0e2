// What the trace knows of the calling thread. Asking the system each time would cost more than the
// rest of a line.
#pragma once

#include <cstddef>

#include "loader/os/memory.h"

namespace cudnnshim::trace {

struct Thread {
  int process = 0;
  int id = 0;
  unsigned serial = 0;          // From 1, in the order in which threads came. Ids get reused.
  uint32_t tick_of_window = 0;  // When the sink last found that it may use the window.
  os::Stack stack;
};

Thread& this_thread();

// For a forked child.
void renew_ids();

// Threads spread over this many copies of what they would otherwise wait for.
inline constexpr size_t lane_count = 32;
inline size_t own_lane() { return this_thread().serial % lane_count; }

// As os::is_readable, with no system call for what lies in a caller's frame.
bool can_read(const void* address, size_t size);

}  // namespace cudnnshim::trace
