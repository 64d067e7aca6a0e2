// One cuDNN on disk, and what its files say without being run.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "loader/formats/fatbin.h"
#include "loader/formats/library_file.h"
#include "loader/formats/problem.h"
#include "loader/formats/version.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

// A fact that could not be read is empty, and never counts against the installation.
struct Installation {
  [[nodiscard]] os::Path folder() const { return base.parent_path(); }
  [[nodiscard]] os::Path file_of(std::string_view part) const;
  // "cuDNN 9.2.1 for CUDA 11 at /opt/cudnn/libcudnn.so.9"
  [[nodiscard]] std::string description() const;

  os::Path front;
  os::Path base;  // See base_name().
  int major = 0;

  os::Place found_in;
  int entry = 0;  // In CUDNNSHIM_PATH.
  bool is_shipped = false;
  bool is_todays = false;  // The client would have got it without the shim.
  bool is_loaded = false;
  os::Path displaces{};  // The front that was found instead of this loaded one.

  // For one client, from whoever has looked.
  bool is_named = false;  // By the user, so that it is not our choice.
  bool has_failed_trial = false;
  std::vector<std::string> absent_functions{};

  // From inspect().
  std::optional<Version> version{};
  std::map<std::string, os::Path, std::less<>> parts_elsewhere{};
  GpuCode gpu_code{};
  bool is_jit_edition = false;
  std::vector<Problem> faults{};  // What makes it incomplete.
  std::string missing_cublas{};   // The file name. cuDNN opens it at first use.
};

// Whether the process has a library of that name, or could load one for the cuDNN in that folder.
using IsAvailable = std::function<bool(const std::string& name, const os::Path& folder)>;

// A part that is not beside the base may be on `path`, as NVIDIA's own loading allows.
void inspect(Installation& installation, const os::Places& path, const IsAvailable& is_available);

// The names of what it opens of the toolkit's.
std::vector<std::string> companions_of(const Installation& installation);

// The release that a front or a part tells, if it tells one of that major.
std::optional<Version> release_at(const os::Path& file, int major);

// Throws BadFile for a copy of the shim.
void reject_shim(LibraryFile& library);

// Throws BadFile for a part of another release. Returns false when its release cannot be read.
bool check_release(const Installation& installation, const os::Path& file, LibraryFile& part);

// The first cuBLAS library that it needs and that is not available, or nothing.
std::string find_missing_cublas(const Installation& installation, const IsAvailable& is_available);

}  // namespace cudnnshim::loader
