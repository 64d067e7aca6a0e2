// Where the system looks for libraries, and where CUDA's usually are.
#pragma once

#include <cstdint>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// Why a place is searched. loader/places/origin.h says what follows from each.
enum class Origin : uint8_t {
  rpath,  // Or RUNPATH.
  client_folder,
  program_folder,
  library_path,    // LD_LIBRARY_PATH, or PATH.
  working_folder,  // Which nobody has named: on Linux, an empty entry of a path.
  loader_cache,
  system_folder,

  shim_path,
  remembered,
  cudnn_path,
  cudnn_root,
  cudnn_home,
  easybuild_root,
  conda_prefix,
  cuda_home,
  cuda_path,

  loaded_front,
  loaded_parts,
  beside_client,
  python_packages,
  python_conda,
  beside_shim,
  shim_packages,
  store,
  toolkit,
  nvidia_folder,
  driver_folder,
};

struct Place {
  Path path;  // Absolute. A folder, or one file.
  Origin origin;
  bool is_below = false;  // It is a subfolder of the place that has that origin.
  bool was_relative = false;
};

using Places = std::vector<Place>;

// Where the system looks for a library that `client` asks for, in its order. A client that is not
// loaded is taken to have the program's own folders.
Places search_path(const Path& client);
// The same on Linux, from the folders that glibc lists for a client.
Places search_path_through(const std::vector<Path>& folders);

// Whether the loader cache lists the file. One that was copied to its folder since is not found.
bool is_in_loader_cache(const Path& file);

// Folders that often hold cuDNN, CUDA or the driver without being on the search path.
Places usual_places();

}  // namespace cudnnshim::os
