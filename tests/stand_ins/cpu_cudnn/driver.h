// What the stand-in cuDNN asks of its driver.
#pragma once

#include <cstddef>
#include <functional>

#pragma GCC visibility push(default)
namespace cudnnshim::cpu {

// Whether all of these bytes lie in one block from cuMemAlloc.
bool is_device_memory(const void* address, size_t size);

// Work on the default stream is done at once, and work on any other only when somebody waits for
// it. So what goes to the wrong stream runs before its inputs are there.
void enqueue(void* stream, std::function<void()> work);

// What memory holds when nothing is promised: NaN, in every floating-point type.
inline constexpr int garbage = 0xFF;

}  // namespace cudnnshim::cpu
#pragma GCC visibility pop
