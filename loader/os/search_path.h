// Where the system looks for libraries, and where CUDA's usually are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// Why a place is searched. loader/resolve/origin.h says what follows from each.
enum class Origin : uint8_t {
  own_path,  // A loaded file's RPATH or RUNPATH, which glibc does not tell apart.
  rpath,
  runpath,
  client_folder,
  program_folder,
  library_path,    // LD_LIBRARY_PATH, or PATH.
  working_folder,  // Which nobody has named: on Linux, an empty entry of a path.
  loader_cache,    // The cache itself, or a place that it lists.
  system_folder,
  dll_folder,  // Which the process has added.
  preloading,  // A framework loads from there by itself, before the system is asked.
  framework,   // Or after that has failed.
  by_path,
  loaded,
  watched,
  supplied,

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

// The same for any program that is started with that value of the search variable, before the
// folders that come with the program. Tokens such as $ORIGIN are left as they are.
Places search_path_from(const std::string& variable, const Path& working_folder);

// The libraries that ldconfig has listed. One that was copied to its folder since is not found.
class LoaderCache {
 public:
  LoaderCache();
  [[nodiscard]] std::vector<Path> files_named(std::string_view name) const;
  // cuDNN's fronts, because two folders can each be first for another major, and then all folders.
  [[nodiscard]] Places places() const;

 private:
  std::string text_;
};

// What glibc puts for $LIB or $PLATFORM.
std::string value_of_token(std::string_view name);

// Those of each folder on the path that the system tries before the folder itself.
std::vector<Path> subfolders_for_processor();

// Those of a folder in which NVIDIA's installer for Windows keeps a build for each CUDA release.
std::vector<Path> subfolders_for_cuda(const Path& folder);

// Folders that often hold cuDNN, CUDA or the driver without being on the search path.
Places usual_places();

}  // namespace cudnnshim::os
