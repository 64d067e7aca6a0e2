#include "shim/adapters/support/cuda_driver.h"

#include "loader/choose/driver.h"
#include "loader/formats/names.h"
#include "shim/base/lazy.h"

namespace cudnnshim::adapters::cuda {
namespace {

constexpr int context_attribute = 1;  // CU_POINTER_ATTRIBUTE_CONTEXT
constexpr int device_attribute = 9;   // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL

const loader::Driver& driver() {
  static constinit Lazy<loader::Driver> loaded;
  return loaded.get([] {
    const os::Module module = os::loaded(loader::driver_name);
    if (module.handle == nullptr) refuse("it needs the CUDA driver");
    return std::make_unique<loader::Driver>(module);
  });
}

// The calling thread may have no context yet: the CUDA runtime only sets one when it is called.
template <class... Arguments>
bool succeeds_in(Context context, const char* function, Arguments... arguments) {
  if (!driver().succeeds("cuCtxPushCurrent_v2", context)) return false;
  const bool has_succeeded = driver().succeeds(function, arguments...);
  driver().succeeds("cuCtxPopCurrent_v2", &context);
  return has_succeeded;
}

}  // namespace

cudaStream_t stream_of(Handle handle) {
  cudaStream_t stream = nullptr;
  check(real::cudnnGetStream(handle, &stream));
  return stream;
}

Context context_of(const void* device_memory) {
  Context context = nullptr;
  require(driver().succeeds("cuPointerGetAttribute", &context, context_attribute, device_memory));
  if (context != nullptr) return context;
  // Memory from a pool belongs to a device, not to a context. cuDNN uses the primary one.
  int device = 0;
  require(driver().succeeds("cuPointerGetAttribute", &device, device_attribute, device_memory) &&
          driver().succeeds("cuDevicePrimaryCtxRetain", &context, device));
  return context;
}

void synchronize(Context context, cudaStream_t stream) {
  require(succeeds_in(context, "cuStreamSynchronize", stream), CUDNN_STATUS_EXECUTION_FAILED);
}

void set_all_bits(Context context, cudaStream_t stream, char* device_memory, size_t size) {
  require(succeeds_in(context, "cuMemsetD8Async", device_memory, uint8_t{0xFF}, size, stream),
          CUDNN_STATUS_EXECUTION_FAILED);
}

DeviceMemory::DeviceMemory(Context context, size_t size) : context_(context), size_(size) {
  require(succeeds_in(context, "cuMemAlloc_v2", &data_, size), CUDNN_STATUS_ALLOC_FAILED);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the driver.
DeviceMemory::~DeviceMemory() {
  succeeds_in(context_, "cuCtxSynchronize");
  succeeds_in(context_, "cuMemFree_v2", data_);
}

}  // namespace cudnnshim::adapters::cuda
