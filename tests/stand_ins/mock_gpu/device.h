// The GPUs in FAKE_GPUS and the driver in FAKE_CUDA, as for NVML. Only the first does any work.
#pragma once

#include <array>
#include <vector>

#include "tests/stand_ins/mock_gpu/driver.h"

namespace mock {

struct Gpu {
  int architecture;  // The compute capability times ten.
  int multiprocessors;
  int shared_per_block;  // For a kernel that asks for more than 48 KiB.
  int shared_per_multiprocessor;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
};

// Pairs of multiprocessors belong to these in turn. A cluster of blocks stays within one.
constexpr int processing_clusters = 8;
constexpr size_t total_memory = size_t{12} << 30;
constexpr int default_shared_memory = 48 << 10;
constexpr int most_threads_per_block = 1024;

// Those that CUDA_VISIBLE_DEVICES leaves.
const std::vector<Gpu>& gpus();
inline const Gpu& gpu() { return gpus().at(0); }

// Such as 12090.
int driver_version();

std::array<char, 16> uuid_of(int device);
inline int pci_bus_of(int device) { return device + 1; }

}  // namespace mock
