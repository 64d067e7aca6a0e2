// This library's backend: loading it once, and telling the user how that went.
#pragma once

#include <string>

#include "loader/formats/version.h"
#include "loader/load/backend.h"

namespace cudnnshim {

// The address from which the level is called. The first is its client's.
void note_caller(const void* address);

// Loads it on first use. Null when there is no usable cuDNN.
const loader::Backend* backend();

// The same, but it leaves the messages about the loading to the first call.
const loader::Backend* backend_quietly();

// True inside a call that this thread's own loading of the backend has caused.
bool is_loading_backend();

// Which backend was chosen and why, or why there is none.
const std::string& backend_account();

struct OtherVersions {
  size_t cudart = 0;
  size_t max_device = 0;
};
OtherVersions other_versions();

// Throws a Failure that says why, when the backend does not have the function.
os::Code backend_function(const char* name);

inline int backend_major() { return backend()->installation().major; }

// What cudnnGetVersion answers. All zero when there is no backend.
Version reported_version();

}  // namespace cudnnshim
