// The buffer in front of the trace's file. All copies of the shim write through the first one's.
#pragma once

#include <string_view>

namespace cudnnshim::trace {

// Whole lines, which for JSON each start with a comma. They are never split or mixed.
void write_out(std::string_view events);

// From now on every record goes out at once.
void finish_out();

}  // namespace cudnnshim::trace
