// A launch is checked against the GPU's limits, and logged.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/stand_ins/mock_gpu/launch.h"
#include "tests/stand_ins/mock_gpu/memory.h"
#include "tests/stand_ins/mock_gpu/modules.h"

namespace mock {
namespace {

// Words of four bytes in hexadecimal, but for pointers into the driver's blocks.
std::string words_of(const void* argument, size_t size) {
  const auto* bytes = static_cast<const char*>(argument);
  std::ostringstream text;
  for (size_t at = 0; at < size; at += 4) {
    void* pointer = nullptr;
    if (at % 8 == 0 && at + 8 <= size) std::memcpy(&pointer, bytes + at, 8);
    uint32_t word = 0;
    std::memcpy(&word, bytes + at, std::min<size_t>(4, size - at));
    if (block_at(pointer)) {
      text << ' ' << place_of(pointer) << " @";
      at += 4;
    } else {
      text << ' ' << std::hex << word;
    }
  }
  return text.str();
}

// They come one by one, or in a buffer that `extra` lists as 1, its address, 2, its size's address.
std::string arguments_of(const Kernel& kernel, void** arguments, void** extra) {
  static const bool are_wanted = std::getenv("MOCK_GPU_ARGUMENTS") != nullptr;
  if (!are_wanted) return "";
  if (arguments == nullptr) {
    return extra != nullptr ? words_of(extra[1], *static_cast<size_t*>(extra[3])) : "";
  }
  const auto sizes = parameters_of(kernel);
  if (!sizes) return " unknown";
  std::string text;
  for (size_t i = 0; i < sizes->size(); ++i) text += words_of(arguments[i], (*sizes)[i]);
  return text;
}

}  // namespace

FAKE_EXPORT Result cuLaunchKernelEx(const Launch* launch, Kernel* kernel, void** arguments,
                                    void** extra) {
  if (kernel == nullptr) return refuse(invalid_handle, "a launch of no kernel");
  const auto& [grid, block, shared, stream, attributes, attribute_count] = *launch;
  if (grid.count() == 0 || std::max(grid.y, grid.z) > 65535 || block.count() == 0 ||
      block.count() > most_threads_per_block ||
      shared > static_cast<unsigned>(gpu().shared_per_block)) {
    return refuse(invalid_value, "a launch of", kernel->name, grid, block, shared);
  }
  count_launch();
  log("launch", kernel->name, grid, block, shared,
      name_of(stream) + arguments_of(*kernel, arguments, extra));
  return success;
}

FAKE_EXPORT Result cuLaunchKernel(Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                  unsigned block_x, unsigned block_y, unsigned block_z,
                                  unsigned shared, Stream* stream, void** arguments, void** extra) {
  const Launch launch{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream};
  return cuLaunchKernelEx(&launch, kernel, arguments, extra);
}

FAKE_EXPORT Result cuLaunchCooperativeKernel(Kernel* kernel, unsigned grid_x, unsigned grid_y,
                                             unsigned grid_z, unsigned block_x, unsigned block_y,
                                             unsigned block_z, unsigned shared, Stream* stream,
                                             void** arguments) {
  return cuLaunchKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream,
                        arguments, nullptr);
}

}  // namespace mock
