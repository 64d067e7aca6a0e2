#include "tests/stand_ins/mock_gpu/context.h"

#include <array>
#include <atomic>

namespace mock {
namespace {

std::atomic<bool> is_active;

// An array, because a thread's destructors run before clients have finished calling.
thread_local std::array<void*, 64> contexts;
thread_local size_t depth;

}  // namespace

void* the_context() {
  static std::array<char, 512> context;
  return &context;
}

FAKE_EXPORT Result cuDevicePrimaryCtxRetain(void** context) {
  is_active = true;
  return answer(context, the_context());
}

FAKE_EXPORT Result cuDevicePrimaryCtxGetState(int /*device*/, unsigned* flags, int* active) {
  answer(flags, 0);
  return answer(active, is_active);
}

FAKE_EXPORT Result cuCtxGetCurrent(void** context) { return answer(context, contexts.at(depth)); }
FAKE_EXPORT Result cuCtxSetCurrent(void* context) { return answer(&contexts.at(depth), context); }
FAKE_EXPORT Result cuCtxPushCurrent(void* context) {
  return answer(&contexts.at(++depth), context);
}

FAKE_EXPORT Result cuCtxPopCurrent(void** context) {
  cuCtxGetCurrent(context);
  cuCtxSetCurrent(nullptr);
  if (depth > 0) --depth;
  return success;
}

FAKE_EXPORT Result cuCtxCreate(void** context) {
  cuDevicePrimaryCtxRetain(context);
  return cuCtxPushCurrent(*context);
}

FAKE_EXPORT Result cuCtxGetDevice(int* device) {
  return contexts.at(depth) != nullptr ? answer(device, 0) : invalid_context;
}

FAKE_EXPORT Result cuCtxGetLimit(size_t* value, int limit) {
  constexpr int stack_size = 0;
  return answer(value, limit == stack_size ? 1024 : 8 << 20);
}

FAKE_EXPORT Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  answer(least, 0);
  return answer(greatest, -5);
}

FAKE_EXPORT Result cuCtxSynchronize() {
  log("wait", "context");
  return success;
}

FAKE_EXPORT Result cuCtxGetId(void* /*context*/, uint64_t* id) { return answer(id, 1); }
FAKE_EXPORT Result cuCtxGetApiVersion(void* /*context*/, int* version) {
  return answer(version, 3020);
}
FAKE_EXPORT Result cuCtxGetFlags(unsigned* flags) { return answer(flags, 0); }
FAKE_EXPORT Result cuCtxGetCacheConfig(int* config) { return answer(config, 0); }
FAKE_EXPORT Result cuCtxGetSharedMemConfig(int* config) { return answer(config, 1); }
FAKE_EXPORT Result cuCtxGetDevResource() { return not_supported; }
FAKE_EXPORT Result cuCtxSetLimit() { return success; }
FAKE_EXPORT Result cuCtxDestroy() { return success; }
FAKE_EXPORT Result cuDevicePrimaryCtxRelease() { return success; }
FAKE_EXPORT Result cuDevicePrimaryCtxReset() { return success; }
FAKE_EXPORT Result cuDevicePrimaryCtxSetFlags() { return success; }

}  // namespace mock
