// A library of CUDA gains functions within a major, and its neighbours of the same release call
// them. So not every file of the right name will do.
#pragma once

#include <string>

#include "loader/formats/cuda_libraries.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {

// Whether `file` has the functions that `asker` links of it, and finds those that it links itself
// in the wheels of that Python.
bool goes_with(const os::Path& file, const os::Path& asker, const Python& python);

// The release to fetch, where the newest would need later wheels than that Python has. Empty if
// any will do.
std::string release_beside_wheels(const CudaLibrary& library, int cuda_major, const Python& python);

}  // namespace cudnnshim::loader
