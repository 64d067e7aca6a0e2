// What lies at an address.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cudnnshim::os {

// Whether all of these bytes can be read. It does not fault.
bool is_readable(const void* address, size_t size);

// The addresses that this thread's own stack spans. Both are 0 when the system does not tell.
struct Stack {
  uintptr_t low = 0;
  uintptr_t high = 0;
};
Stack own_stack();

struct Location {
  std::array<char, 1024> file{'?'};
  uintptr_t offset = 0;
};
// It does not allocate.
Location locate(const void* code);

}  // namespace cudnnshim::os
