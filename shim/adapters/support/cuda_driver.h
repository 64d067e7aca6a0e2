// The little that adapters need of the CUDA driver. They have a cuDNN handle by then, so the
// driver is loaded and initialised already.
#pragma once

#include "shim/adapters/support/adapter.h"

namespace cudnnshim::adapters::cuda {

using Context = struct CUctx_st*;

cudaStream_t stream_of(Handle handle);
Context context_of(const void* device_memory);
void synchronize(Context context, cudaStream_t stream);
// That is NaN in every floating-point type.
void set_all_bits(Context context, cudaStream_t stream, char* device_memory, size_t size);

class DeviceMemory {
 public:
  DeviceMemory(Context context, size_t size);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  // Waits for the work that may still use the memory.
  ~DeviceMemory();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  Context context_;
  char* data_ = nullptr;
  size_t size_;
};

}  // namespace cudnnshim::adapters::cuda
