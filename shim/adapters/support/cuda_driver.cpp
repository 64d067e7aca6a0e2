#include "shim/adapters/support/cuda_driver.h"

#include "loader/formats/names.h"
#include "shim/base/lazy.h"

namespace cudnnshim::adapters::cuda {
namespace {

constexpr int context_attribute = 1;  // CU_POINTER_ATTRIBUTE_CONTEXT
constexpr int device_attribute = 9;   // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL

class Driver {
  template <class Function>
  Function* function(const char* name) const {
    const os::Code code = module_.handle != nullptr ? os::symbol(module_, name) : nullptr;
    if (code == nullptr) refuse(std::string("it needs ") + name + " from the CUDA driver");
    return reinterpret_cast<Function*>(code);
  }

  os::Module module_ = os::loaded(loader::driver_name);

 public:
  int (*attribute)(void*, int,
                   const void*) = function<int(void*, int, const void*)>("cuPointerGetAttribute");
  int (*primary_context)(Context*, int) = function<int(Context*, int)>("cuDevicePrimaryCtxRetain");
  int (*push)(Context) = function<int(Context)>("cuCtxPushCurrent_v2");
  int (*pop)(Context*) = function<int(Context*)>("cuCtxPopCurrent_v2");
  int (*wait_for_context)() = function<int()>("cuCtxSynchronize");
  int (*wait_for_stream)(cudaStream_t) = function<int(cudaStream_t)>("cuStreamSynchronize");
  int (*allocate)(char**, size_t) = function<int(char**, size_t)>("cuMemAlloc_v2");
  int (*release)(char*) = function<int(char*)>("cuMemFree_v2");
};

const Driver& driver() {
  static constinit Lazy<Driver> loaded;
  return loaded.get();
}

// The calling thread may have no context yet: the CUDA runtime only sets one when it is called.
template <class Call>
bool succeeds_in(Context context, const Call& call) {
  if (driver().push(context) != 0) return false;
  const int result = call();
  driver().pop(&context);
  return result == 0;
}

}  // namespace

cudaStream_t stream_of(Handle handle) {
  cudaStream_t stream = nullptr;
  check(real::cudnnGetStream(handle, &stream));
  return stream;
}

Context context_of(const void* device_memory) {
  Context context = nullptr;
  require(driver().attribute(&context, context_attribute, device_memory) == 0);
  if (context != nullptr) return context;
  // Memory from a pool belongs to a device, not to a context. cuDNN uses the primary one.
  int device = 0;
  require(driver().attribute(&device, device_attribute, device_memory) == 0 &&
          driver().primary_context(&context, device) == 0);
  return context;
}

void synchronize(Context context, cudaStream_t stream) {
  require(succeeds_in(context, [&] { return driver().wait_for_stream(stream); }),
          CUDNN_STATUS_EXECUTION_FAILED);
}

DeviceMemory::DeviceMemory(Context context, size_t size) : context_(context), size_(size) {
  require(succeeds_in(context, [&] { return driver().allocate(&data_, size); }),
          CUDNN_STATUS_ALLOC_FAILED);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the driver.
DeviceMemory::~DeviceMemory() {
  succeeds_in(context_, [&] {
    driver().wait_for_context();
    return driver().release(data_);
  });
}

}  // namespace cudnnshim::adapters::cuda
