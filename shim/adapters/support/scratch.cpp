#include "shim/adapters/support/scratch.h"

#include <map>
#include <memory>

#include "shim/adapters/support/cuda_driver.h"
#include "shim/adapters/support/side_table.h"

namespace cudnnshim::adapters {
namespace {

// By stream, because work that was queued before a cudnnSetStream may still be running. It has no
// lock: cuDNN allows one thread at a time on a handle.
using Buffers = std::map<cudaStream_t, std::unique_ptr<cuda::DeviceMemory>>;
using Table = SideTable<std::shared_ptr<Buffers>>;

// Bounds what a program that makes a new stream for every step can pile up.
constexpr size_t most_streams = 64;

}  // namespace

char* scratch(Handle handle, size_t size, const void* neighbour) {
  cudaStream_t stream = cuda::stream_of(handle);
  std::shared_ptr<Buffers> buffers = Table::get().find(handle).value_or(nullptr);
  if (!buffers || (buffers->size() == most_streams && !buffers->contains(stream))) {
    buffers = std::make_shared<Buffers>();
    Table::get().put(handle, buffers);
  }
  std::unique_ptr<cuda::DeviceMemory>& buffer = (*buffers)[stream];
  if (!buffer || buffer->size() < size) {
    buffer = std::make_unique<cuda::DeviceMemory>(cuda::context_of(neighbour), size);
  }
  return buffer->data();
}

Status destroy_handle(Handle handle) {
  Table::get().erase(handle);
  return real::cudnnDestroy(handle);
}

}  // namespace cudnnshim::adapters
