// Device memory is the host's, and takes room only where it is written.
#pragma once

#include <optional>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

struct Block {
  char* start;
  size_t size;
  bool is_on_device;
};

std::optional<Block> block_at(const void* address);

// "@SIZE+OFFSET" within its block, which is the same in every run, or else "host".
std::string place_of(const void* address);

// Not logged, and not counted against the GPU's memory.
char* allocate_for_module(size_t size);

}  // namespace mock
