#include "tests/stand_ins/mock_gpu/memory.h"

#include <sys/mman.h>

#include <bit>
#include <map>
#include <mutex>

#include "tests/stand_ins/mock_gpu/context.h"
#include "tests/stand_ins/mock_gpu/device.h"

namespace mock {
namespace {

struct Blocks {
  std::mutex mutex;
  std::map<const char*, Block, std::greater<>> by_start;
  size_t used = 0;
  // Far from the host's own, so that neither kind of address is taken for the other.
  uintptr_t next = uintptr_t{1} << 45;
};

// A gap lies between blocks, so that the end of one is not taken for the start of the next.
constexpr size_t gap = 1 << 16;

char* reserve(size_t size, bool is_on_device) {
  auto& blocks = lasting<Blocks>();
  const std::lock_guard lock(blocks.mutex);
  if (is_on_device && size > total_memory - blocks.used) return nullptr;
  void* mapped = mmap(std::bit_cast<void*>(blocks.next), size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  blocks.next += (size / gap + 2) * gap;
  auto* start = static_cast<char*>(mapped);
  blocks.by_start[start] = {start, size, is_on_device};
  if (is_on_device) blocks.used += size;
  return start;
}

Result allocate(char** start, size_t size, bool is_on_device) {
  if (size == 0) return answer(start, nullptr);
  *start = reserve(size, is_on_device);
  if (*start == nullptr) return refuse(out_of_memory, "an allocation of", size);
  log("allocate", is_on_device ? "device" : "host", size);
  return success;
}

}  // namespace

std::optional<Block> block_at(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  auto& blocks = lasting<Blocks>();
  const std::lock_guard lock(blocks.mutex);
  const auto found = blocks.by_start.lower_bound(byte);
  if (found == blocks.by_start.end() || byte >= found->first + found->second.size) return {};
  return found->second;
}

std::string place_of(const void* address) {
  const auto block = block_at(address);
  if (!block) return "host";
  const auto offset = static_cast<const char*>(address) - block->start;
  return '@' + std::to_string(block->size) + '+' + std::to_string(offset);
}

char* allocate_for_module(size_t size) { return reserve(size, false); }

FAKE_EXPORT Result cuMemAlloc(char** start, size_t size) { return allocate(start, size, true); }
FAKE_EXPORT Result cuMemAllocAsync(char** start, size_t size) { return cuMemAlloc(start, size); }
FAKE_EXPORT Result cuMemAllocManaged(char** start, size_t size) { return cuMemAlloc(start, size); }
FAKE_EXPORT Result cuMemAllocFromPoolAsync(char** start, size_t size) {
  return cuMemAlloc(start, size);
}
FAKE_EXPORT Result cuMemAllocHost(char** start, size_t size) {
  return allocate(start, size, false);
}
FAKE_EXPORT Result cuMemHostAlloc(char** start, size_t size) { return cuMemAllocHost(start, size); }

FAKE_EXPORT Result cuMemFree(char* start) {
  if (start == nullptr) return success;
  auto& blocks = lasting<Blocks>();
  const std::lock_guard lock(blocks.mutex);
  const auto node = blocks.by_start.extract(start);
  if (node.empty()) return refuse(invalid_value, "to free what it had not allocated");
  const Block& block = node.mapped();
  log("free", block.is_on_device ? "device" : "host", block.size);
  munmap(start, block.size);
  if (block.is_on_device) blocks.used -= block.size;
  return success;
}

FAKE_EXPORT Result cuMemFreeAsync(char* start) { return cuMemFree(start); }
FAKE_EXPORT Result cuMemFreeHost(char* start) { return cuMemFree(start); }
FAKE_EXPORT Result cuMemHostGetDevicePointer(void** device, void* host) {
  return answer(device, host);
}

// A range that is reserved has its memory already, so making and mapping some is only a promise.
FAKE_EXPORT Result cuMemGetAllocationGranularity(size_t* size) { return answer(size, gap); }
FAKE_EXPORT Result cuMemAddressReserve(char** start, size_t size) {
  return cuMemAlloc(start, size);
}
FAKE_EXPORT Result cuMemAddressFree(char* start) { return cuMemFree(start); }
FAKE_EXPORT Result cuMemCreate(uint64_t* handle, size_t size) { return answer(handle, size); }
FAKE_EXPORT Result cuMemRelease() { return success; }
FAKE_EXPORT Result cuMemMap(char* start) { return block_at(start) ? success : invalid_value; }
FAKE_EXPORT Result cuMemUnmap(char* start) { return cuMemMap(start); }
FAKE_EXPORT Result cuMemSetAccess(char* start) { return cuMemMap(start); }

FAKE_EXPORT Result cuMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(lasting<Blocks>().mutex);
  answer(free, total_memory - lasting<Blocks>().used);
  return answer(total, total_memory);
}

FAKE_EXPORT Result cuMemGetAddressRange(char** start, size_t* size, void* address) {
  const auto block = block_at(address);
  if (!block) return not_found;
  answer(start, block->start);
  return answer(size, block->size);
}

FAKE_EXPORT Result cuMemPoolCreate(void** pool) { return answer(pool, &lasting<Blocks>()); }
FAKE_EXPORT Result cuDeviceGetMemPool(void** pool) { return cuMemPoolCreate(pool); }
FAKE_EXPORT Result cuDeviceGetDefaultMemPool(void** pool) { return cuMemPoolCreate(pool); }
FAKE_EXPORT Result cuMemPoolSetAttribute() { return success; }
FAKE_EXPORT Result cuMemPoolDestroy() { return success; }

// Unlike the call for one attribute, this succeeds for memory that the driver does not know.
FAKE_EXPORT Result cuPointerGetAttributes(unsigned count, const int* attributes, void** values,
                                          void* address) {
  enum { context = 1, type, device_address, host_address, device = 9, start = 11, size };
  const auto found = block_at(address);
  const Block block = found.value_or(Block{});
  for (unsigned i = 0; i < count; ++i) {
    const auto put = [&]<class Value>(Value value) { *static_cast<Value*>(values[i]) = value; };
    if (attributes[i] == context) put(found ? the_context() : nullptr);
    if (attributes[i] == type) put(found ? 1 + static_cast<int>(block.is_on_device) : 0);
    if (attributes[i] == device_address) put(found ? address : nullptr);
    if (attributes[i] == host_address) put(block.is_on_device ? nullptr : address);
    if (attributes[i] == device) put(found ? 0 : -2);
    if (attributes[i] == start) put(block.start);
    if (attributes[i] == size) put(block.size);
  }
  return success;
}

FAKE_EXPORT Result cuPointerGetAttribute(void* value, int attribute, void* address) {
  return block_at(address) ? cuPointerGetAttributes(1, &attribute, &value, address) : invalid_value;
}

}  // namespace mock
