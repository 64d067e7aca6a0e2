#include "tests/stand_ins/mock_gpu/device.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace mock {
namespace {

// A GPU takes the last row that is not newer than itself.
constexpr std::array<Gpu, 10> generations{{
    {0, 15, 49152, 49152, 2048, 16},
    {50, 28, 49152, 98304, 2048, 32},
    {70, 80, 98304, 98304, 2048, 32},
    {75, 40, 65536, 65536, 1024, 16},
    {80, 108, 166912, 167936, 2048, 32},
    {86, 82, 101376, 102400, 1536, 16},
    {89, 128, 101376, 102400, 1536, 24},
    {90, 132, 232448, 233472, 2048, 32},
    {100, 148, 232448, 233472, 2048, 32},
    {120, 170, 101376, 102400, 1536, 24},
}};

std::vector<int> numbers_in(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream list(text != nullptr ? text : "");
  std::vector<int> numbers;
  for (int number = 0; list >> number; list.ignore()) numbers.push_back(number);
  return numbers;
}

Gpu gpu_of(int architecture) {
  const auto later = std::ranges::upper_bound(generations, architecture, {}, &Gpu::architecture);
  Gpu found = *std::prev(later);
  found.architecture = architecture;
  return found;
}

struct VisibleGpus : std::vector<Gpu> {
  VisibleGpus() {
    const std::vector<int> all = numbers_in("FAKE_GPUS");
    if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) {
      std::ranges::transform(all, std::back_inserter(*this), gpu_of);
    }
    for (const int index : numbers_in("CUDA_VISIBLE_DEVICES")) {
      if (index < 0 || index >= std::ssize(all)) break;
      push_back(gpu_of(all[index]));
    }
  }
};

// By the numbers of CUdevice_attribute. Those that are left out are 0.
std::map<int, int> attributes_of(int device) {
  const Gpu& g = gpus().at(device);
  const bool has_clusters = g.architecture >= 90;
  return {
      {1, most_threads_per_block},
      {2, 1024},  // The largest block...
      {3, 1024},
      {4, 64},
      {5, INT32_MAX},  // ...and grid.
      {6, 65535},
      {7, 65535},
      {8, default_shared_memory},
      {9, 65536},       // Constant memory.
      {10, 32},         // The warp.
      {11, INT32_MAX},  // The largest pitch.
      {12, 65536},      // Registers per block.
      {13, 1695000},    // The clock.
      {14, 512},        // Textures' alignment.
      {15, 1},          // Copies overlap with kernels.
      {16, g.multiprocessors},
      {19, 1},       // It can map host memory.
      {21, 131072},  // The largest textures.
      {22, 131072},
      {23, 65536},
      {33, pci_bus_of(device)},
      {36, 9751000},  // The memory's clock...
      {37, 384},      // ...and bus.
      {38, 6 << 20},  // The L2 cache.
      {39, g.threads_per_multiprocessor},
      {40, 2},        // Copy engines.
      {41, 1},        // Unified addressing.
      {51, 32},       // The alignment of a texture's pitch.
      {69, 1 << 28},  // The largest linear textures.
      {70, 131072},
      {71, 65000},
      {72, 2097120},
      {75, g.architecture / 10},
      {76, g.architecture % 10},
      {78, 1},  // Stream priorities.
      {81, g.shared_per_multiprocessor},
      {82, 65536},  // Registers per multiprocessor.
      {83, 1},      // Managed memory.
      {87, 32},     // Float is so much faster than double.
      {95, 1},      // Cooperative launches.
      {97, g.shared_per_block},
      {102, 1},  // Virtual memory.
      {106, g.blocks_per_multiprocessor},
      {111, g.architecture >= 80 ? 1024 : 0},  // Shared memory that each block reserves.
      {115, 1},                                // Memory pools.
      {120, has_clusters},
      {126, has_clusters ? 4 : 1},  // Domains of memory synchronisation.
      {127, has_clusters},          // Tensor maps.
  };
}

bool exists(int device) { return device >= 0 && device < std::ssize(gpus()); }

}  // namespace

const std::vector<Gpu>& gpus() { return lasting<VisibleGpus>(); }

int driver_version() {
  const std::vector<int> given = numbers_in("FAKE_CUDA");
  return given.empty() ? 13000 : given[0];
}

std::array<char, 16> uuid_of(int device) { return {'m', 'o', 'c', 'k', static_cast<char>(device)}; }

FAKE_EXPORT Result cuInit() { return gpus().empty() ? no_device : success; }

FAKE_EXPORT Result cuDriverGetVersion(int* version) { return answer(version, driver_version()); }
FAKE_EXPORT Result cuDeviceGetCount(int* count) { return answer(count, gpus().size()); }
FAKE_EXPORT Result cuDeviceTotalMem(size_t* size) { return answer(size, total_memory); }
FAKE_EXPORT Result cuDeviceCanAccessPeer(int* can) { return answer(can, 0); }
FAKE_EXPORT Result cuDeviceGetLuid() { return not_supported; }
FAKE_EXPORT Result cuDeviceGetDevResource() { return not_supported; }

FAKE_EXPORT Result cuDeviceGet(int* device, int index) {
  return exists(index) ? answer(device, index) : invalid_device;
}

FAKE_EXPORT Result cuDeviceGetName(char* name, int size) {
  std::snprintf(name, size, "Fake GPU");
  return success;
}

FAKE_EXPORT Result cuDeviceGetUuid(std::array<char, 16>* uuid, int device) {
  return answer(uuid, uuid_of(device));
}

FAKE_EXPORT Result cuDeviceGetPCIBusId(char* text, int size, int device) {
  std::snprintf(text, size, "0000:%02x:00.0", pci_bus_of(device));
  return success;
}

FAKE_EXPORT Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (!exists(device)) return invalid_device;
  return answer(value, attributes_of(device)[attribute]);
}

FAKE_EXPORT Result cuDeviceComputeCapability(int* major, int* minor, int device) {
  cuDeviceGetAttribute(major, 75, device);
  return cuDeviceGetAttribute(minor, 76, device);
}

}  // namespace mock
