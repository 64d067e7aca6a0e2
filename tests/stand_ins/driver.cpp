// A CUDA driver whose device memory is just addresses, counted.
#include <cstddef>
#include <cstdint>

namespace {
int live = 0;
int made = 0;
}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int fakeLiveAllocations() { return live; }
int fakeAllocations() { return made; }

int cuPointerGetAttribute(void** context, int /*attribute*/, const void* /*pointer*/) {
  *context = &live;
  return 0;
}

int cuMemAlloc_v2(uintptr_t* address, size_t /*size*/) {
  *address = 1000;
  ++live;
  ++made;
  return 0;
}

int cuMemFree_v2() {
  --live;
  return 0;
}

int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxPushCurrent_v2() { return 0; }
int cuCtxPopCurrent_v2() { return 0; }
int cuCtxSynchronize() { return 0; }
int cuStreamSynchronize() { return 0; }
}
