// A CUDA driver whose one device is the CPU, and whose device memory is the host's.
#include "tests/stand_ins/cpu_cudnn/driver.h"

#include <malloc.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <vector>

namespace cudnnshim::cpu {
namespace {

enum Result { success = 0, invalid_value = 1, out_of_memory = 2 };

using Stream = std::deque<std::function<void()>>;

std::recursive_mutex mutex;
std::map<const char*, size_t, std::greater<>> blocks;
std::list<Stream> streams;

bool run_next(Stream& stream) {
  if (stream.empty()) return false;
  stream.front()();
  stream.pop_front();
  return true;
}

// The streams take turns, so that memory which two of them share gets mixed up.
Result wait_for_all() {
  const std::lock_guard lock(mutex);
  for (bool is_busy = true; is_busy;) {
    is_busy = false;
    for (Stream& stream : streams) is_busy |= run_next(stream);
  }
  return success;
}

Result enqueue_on(void* device, size_t size, Stream* stream, std::function<void()> work) {
  if (!is_device_memory(device, size)) return invalid_value;
  enqueue(stream, std::move(work));
  return success;
}

}  // namespace

bool is_device_memory(const void* address, size_t size) {
  const std::lock_guard lock(mutex);
  const auto* first = static_cast<const char*>(address);
  const auto block = blocks.lower_bound(first);
  return block != blocks.end() && first + size <= block->first + block->second;
}

void enqueue(void* stream, std::function<void()> work) {
  const std::lock_guard lock(mutex);
  if (stream == nullptr) return work();
  static_cast<Stream*>(stream)->push_back(std::move(work));
}

#pragma GCC visibility push(default)
extern "C" {

// `cudnnshim selftest` looks for this name, so that a run here never counts as one on a GPU.
void cudnnshimCpuStandIn() {}

// Large blocks come and go all the time, and fresh pages would cost a quarter of a run.
int cuInit(unsigned /*flags*/) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  return success;
}

int cuDriverGetVersion(int* version) {
  *version = 0;  // The CUDA runtime inside real cuDNN then goes no further.
  return success;
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "the CPU stand-in, which is no GPU");
  return success;
}

// Compute capability 8.0, the first with TF32.
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int capability_major = 75;
  *value = attribute == capability_major ? 8 : 0;
  return success;
}

int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  *context = &streams;
  return success;
}

int cuPointerGetAttribute(void** context, int /*attribute*/, const void* address) {
  return is_device_memory(address, 1) ? cuDevicePrimaryCtxRetain(context, 0) : invalid_value;
}

int cuCtxSetCurrent(void* /*context*/) { return success; }
int cuCtxPushCurrent_v2(void* /*context*/) { return success; }
int cuCtxPopCurrent_v2(void** /*context*/) { return success; }
int cuCtxSynchronize() { return wait_for_all(); }

int cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  const std::lock_guard lock(mutex);
  *stream = &streams.emplace_back();
  return success;
}

int cuStreamSynchronize(Stream* stream) {
  const std::lock_guard lock(mutex);
  while (stream != nullptr && run_next(*stream)) {
  }
  return success;
}

int cuMemAlloc_v2(char** address, size_t size) {
  constexpr size_t alignment = 256;
  if (size == 0) return invalid_value;
  *address = static_cast<char*>(std::aligned_alloc(alignment, (size / alignment + 1) * alignment));
  if (*address == nullptr) return out_of_memory;
  std::memset(*address, garbage, size);
  const std::lock_guard lock(mutex);
  blocks[*address] = size;
  return success;
}

int cuMemFree_v2(char* address) {
  const std::lock_guard lock(mutex);
  wait_for_all();
  if (blocks.erase(address) == 0) return invalid_value;
  std::free(address);
  return success;
}

int cuMemsetD8Async(void* device, unsigned char byte, size_t size, Stream* stream) {
  return enqueue_on(device, size, stream, [=] { std::memset(device, byte, size); });
}

int cuMemcpyHtoDAsync_v2(void* device, const char* host, size_t size, Stream* stream) {
  return enqueue_on(device, size, stream, [device, staged = std::vector(host, host + size)] {
    std::memcpy(device, staged.data(), staged.size());
  });
}

int cuMemcpyHtoD_v2(void* device, const char* host, size_t size) {
  return cuMemcpyHtoDAsync_v2(device, host, size, nullptr);
}

int cuMemcpyDtoH_v2(void* host, void* device, size_t size) {
  return enqueue_on(device, size, nullptr, [=] { std::memcpy(host, device, size); });
}
}
#pragma GCC visibility pop

}  // namespace cudnnshim::cpu
