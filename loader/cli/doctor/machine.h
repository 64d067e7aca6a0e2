// The GPUs and the driver that a program would get, and what state the driver is in.
#pragma once

#include "loader/choose/gpus.h"
#include "loader/cli/doctor/doctor.h"

namespace cudnnshim::cli {

// CUDA's, from cuInit.
enum DriverStatus {
  stub_library = 34,
  no_device = 100,
  driver_mismatch = 803,
  not_compatible = 804
};

struct Machine {
  // Whether a child of ours can start CUDA on a GPU.
  [[nodiscard]] bool can_compute() const;

  loader::Gpus gpus;
  bool is_another = false;  // Named by --gpu or --driver.
  os::Path driver;          // The first that is not known for a stub.
  int status = 0;           // Of starting that.
  std::string ending{};     // If starting it crashed or hung.
};

// Throws UsageError for a --gpu or --driver that cannot be read.
Machine examine_machine(const DoctorOptions& options);

// In a child process, because a broken driver can hang: prints what CUDA says of itself.
inline constexpr const char* driver_child_command = "ask-driver";
void print_drivers_answers();

}  // namespace cudnnshim::cli
