// The way to the trace's file. All copies of the shim write through the first one's.
#pragma once

#include <string_view>

namespace cudnnshim::trace {

// Whole lines, which for JSON each start with a comma. They are never split or mixed.
void write_out(std::string_view events);

// Writes what CUDNNSHIM_TRACE_BUFFER has held back. After the last time, nothing is held back.
void flush_out(bool is_last);

}  // namespace cudnnshim::trace
