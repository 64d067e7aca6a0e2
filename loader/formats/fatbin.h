// Which GPUs a library has code for, from its .nv_fatbin section.
#pragma once

#include <set>

#include "loader/formats/bounded_file.h"

namespace cudnnshim::loader {

// An architecture is a compute capability times ten: 6.1 is 61. Empty or 0 means unknown.
struct GpuCode {
  std::set<int> native;    // Machine code.
  std::set<int> portable;  // PTX, which the driver compiles for that architecture or a later one.
  int cuda_major = 0;
};

// Reads only the first few containers: cuDNN compiles nearly all of its files for the same list.
GpuCode read_fatbin(BoundedFile& file, Range section);

}  // namespace cudnnshim::loader
