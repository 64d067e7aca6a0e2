// How a test steers a fake backend. The fakes are generated from the registry.
#pragma once

#include <cstdint>

#include "loader/os/libraries.h"
#include "shim/base/packed.h"

namespace cudnnshim::fake {

struct Control {
  // Sees every call. Returns true, with a status, to answer it.
  bool (*intercept)(const char* name, const uint64_t* arguments, size_t count,
                    int* status) = nullptr;
  // Where the other calls go. Without it they succeed and do nothing.
  os::Code (*real)(const char* name) = nullptr;
};

inline Control& control_of(const os::Path& base_file) {
  const os::Code get = os::symbol(os::load(base_file), "fakeControl");
  return *reinterpret_cast<Control* (*)()>(get)();
}

}  // namespace cudnnshim::fake
