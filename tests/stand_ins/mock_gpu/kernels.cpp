// What clients ask about a kernel before they launch it. Its use of registers is made up.
#include <algorithm>

#include "tests/stand_ins/mock_gpu/launch.h"
#include "tests/stand_ins/mock_gpu/modules.h"

namespace mock {
namespace {

enum KernelAttribute {
  most_threads = 0,
  registers = 4,
  ptx_architecture = 5,
  binary_architecture = 6,
  dynamic_shared = 8,
  shared_carveout = 9,
};

}  // namespace

FAKE_EXPORT Result cuKernelGetFunction(Kernel** function, Kernel* kernel) {
  return answer(function, kernel);
}

FAKE_EXPORT Result cuFuncGetModule(Module** module, Kernel* kernel) {
  return answer(module, kernel->module);
}

FAKE_EXPORT Result cuKernelGetLibrary(Module** library, Kernel* kernel) {
  return cuFuncGetModule(library, kernel);
}

FAKE_EXPORT Result cuFuncGetName(const char** name, Kernel* kernel) {
  return answer(name, kernel->name.c_str());
}

FAKE_EXPORT Result cuKernelGetName(const char** name, Kernel* kernel) {
  return cuFuncGetName(name, kernel);
}

FAKE_EXPORT Result cuFuncGetAttribute(int* value, int attribute, Kernel* kernel) {
  std::map<int, int> values{
      {most_threads, most_threads_per_block},        {registers, 32},
      {ptx_architecture, gpu().architecture},        {binary_architecture, gpu().architecture},
      {dynamic_shared, kernel->most_dynamic_shared}, {shared_carveout, -1}};
  return answer(value, values[attribute]);
}

FAKE_EXPORT Result cuKernelGetAttribute(int* value, int attribute, Kernel* kernel) {
  return cuFuncGetAttribute(value, attribute, kernel);
}

FAKE_EXPORT Result cuFuncSetAttribute(Kernel* kernel, int attribute, int value) {
  if (attribute != dynamic_shared) return success;
  return value <= gpu().shared_per_block ? answer(&kernel->most_dynamic_shared, value)
                                         : invalid_value;
}

FAKE_EXPORT Result cuKernelSetAttribute(int attribute, int value, Kernel* kernel) {
  return cuFuncSetAttribute(kernel, attribute, value);
}

FAKE_EXPORT Result cuFuncIsLoaded(int* is_loaded) { return answer(is_loaded, 1); }
FAKE_EXPORT Result cuFuncLoad() { return success; }
FAKE_EXPORT Result cuFuncSetCacheConfig() { return success; }
FAKE_EXPORT Result cuFuncSetSharedMemConfig() { return success; }
FAKE_EXPORT Result cuKernelSetCacheConfig() { return success; }

FAKE_EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* /*kernel*/,
                                                               int threads, size_t shared) {
  const int by_threads = gpu().threads_per_multiprocessor / std::max(threads, 1);
  const int by_memory = gpu().shared_per_block / std::max<int>(shared, 1);
  return answer(blocks, std::min({by_threads, by_memory, 4}));
}

FAKE_EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel* kernel,
                                                                        int threads,
                                                                        size_t shared) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

FAKE_EXPORT Result cuOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel* /*kernel*/,
                                                    void* /*callback*/, size_t /*shared*/,
                                                    int limit) {
  answer(blocks, 2 * gpu().multiprocessors);
  return answer(threads, limit > 0 ? std::min(limit, 512) : 512);
}

FAKE_EXPORT Result cuOccupancyAvailableDynamicSMemPerBlock(size_t* shared, Kernel* /*kernel*/,
                                                           int blocks) {
  return answer(shared, gpu().shared_per_block / std::max(blocks, 1));
}

// cuBLAS 12.1 works out the GPU's layout from these answers, and fails to start if they fit none.
FAKE_EXPORT Result cuOccupancyMaxActiveClusters(int* clusters, Kernel* kernel,
                                                const Launch* launch) {
  int blocks = 0;
  cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, launch->block.count(),
                                              launch->shared);
  const int pairs = gpu().multiprocessors / 2;
  *clusters = 0;
  for (int i = 0; i < processing_clusters; ++i) {
    const int multiprocessors = 2 * ((pairs + i) / processing_clusters);
    *clusters += multiprocessors * blocks / launch->blocks_per_cluster();
  }
  return success;
}

FAKE_EXPORT Result cuOccupancyMaxPotentialClusterSize(int* blocks) { return answer(blocks, 8); }

}  // namespace mock
