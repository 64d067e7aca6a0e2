// What lies at an address.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cudnnshim::os {

// Whether all of these bytes can be read. It does not fault.
bool is_readable(const void* address, size_t size);

struct Location {
  std::array<char, 1024> file{'?'};
  uintptr_t offset = 0;
};
// It does not allocate.
Location locate(const void* code);

}  // namespace cudnnshim::os
