// A fault in cuDNN's code is no crash if the host's handler repairs it, as a garbage collector
// does with the pages that it has protected.
#pragma once

namespace cudnnshim::guard {

// For the copy whose handlers stand in front. Whether the host's handler has dealt with a fault
// of memory, so that the instruction is to run again.
bool offer_to_host(int signal, void* info, void* context);

}  // namespace cudnnshim::guard
