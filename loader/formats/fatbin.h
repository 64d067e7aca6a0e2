// Which GPUs a library has code for, from its .nv_fatbin section.
#pragma once

#include <optional>
#include <set>

#include "loader/formats/library_file.h"

namespace cudnnshim::loader {

// An architecture is a compute capability times ten: 6.1 is 61. Empty or 0 means unknown.
struct GpuCode {
  std::set<int> native;    // Machine code.
  std::set<int> portable;  // PTX, which the driver compiles for that architecture or a later one.
  int cuda_major = 0;
  bool has_last_gpu = false;  // Its PTX is not of all its kernels, so later GPUs are not supported.
};

// Reads only the first few containers: cuDNN compiles nearly all of its files for the same list.
GpuCode read_fatbin(BoundedFile& file, Range section);

struct GpuAndDriver {
  int architecture = 0;
  int cuda_major = 0, cuda_minor = 0;  // The driver's. With 0, it knows any PTX.
};

// What becomes of a file's kernels there.
struct Kernels {
  enum class Run { native, jit, none };  // Best first.

  Run run = Run::native;
  bool needs_newer_driver = false;  // They do not run, but a newer driver would compile them.
  // Over a tenth of them load all the same, and a library that chooses its kernels may get by.
  bool runs_in_part = false;
  GpuCode built_for;  // Of the containers that the verdict rests on.
};

// Reads every container, and judges each as the driver does. NVIDIA's libraries add containers
// for single GPUs to those for all, so only the ones that span the most generations count, and the
// verdict is the worst that holds for over a tenth of them. Where several lists of generations are
// that long, the best counts. Nothing for a file without kernels. Throws BadFile.
std::optional<Kernels> judge_fatbin(BoundedFile& file, Range section, GpuAndDriver machine);

inline std::optional<Kernels> judge_kernels(LibraryFile& library, GpuAndDriver machine) {
  const std::optional<Range> section = library->section(".nv_fatbin");
  return section ? judge_fatbin(library.contents(), *section, machine) : std::nullopt;
}

}  // namespace cudnnshim::loader
