/* Device memory straight from the CUDA driver, so that the example builds with no CUDA Toolkit.
 * A real program would use cudaMalloc and cudaMemcpy. Each call returns 0 on success. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include <stddef.h>

#ifdef _WIN32
#include <windows.h>
#define DRIVER_LIBRARY() LoadLibraryA("nvcuda.dll")
#define DRIVER_ADDRESS(name) (void (*)(void)) GetProcAddress(DRIVER_LIBRARY(), name)
#else
#include <dlfcn.h>
#define DRIVER_LIBRARY() dlopen("libcuda.so.1", RTLD_NOW)
#define DRIVER_ADDRESS(name) dlsym(DRIVER_LIBRARY(), name)
#endif

#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))DRIVER_ADDRESS(name))

/* Null when the first GPU is ready, and otherwise why it is not. */
static const char* open_gpu(void) {
  void* context = NULL;
  if (!DRIVER_LIBRARY()) return "this machine has no NVIDIA driver";
  if (DRIVER("cuInit", unsigned)(0) != 0) return "the NVIDIA driver finds no GPU";
  if (DRIVER("cuDevicePrimaryCtxRetain", void**, int)(&context, 0) != 0) return "the GPU is busy";
  return DRIVER("cuCtxSetCurrent", void*)(context) == 0 ? NULL : "the GPU cannot be used";
}

static const char* gpu_name(void) {
  static char name[256];
  return DRIVER("cuDeviceGetName", char*, int, int)(name, sizeof name - 1, 0) == 0 ? name : "a GPU";
}

static int device_copy_of(void** device, const void* host, size_t size) {
  return DRIVER("cuMemAlloc_v2", void**, size_t)(device, size) ||
         DRIVER("cuMemcpyHtoD_v2", void*, const void*, size_t)(*device, host, size);
}

static int copy_to_host(void* host, const void* device, size_t size) {
  return DRIVER("cuMemcpyDtoH_v2", void*, const void*, size_t)(host, device, size);
}

#endif
