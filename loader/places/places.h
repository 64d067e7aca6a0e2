// What the process has loaded, and the folders in which to look for cuDNN and what it needs.
#pragma once

#include <vector>

#include "loader/os.h"
#include "loader/python_environment.h"

namespace cudnnshim::loader {

struct Surroundings {
  static Surroundings of_this_process();
  // As they would be in a process of that client, before it has loaded anything else.
  static Surroundings of(const os::LoadedLibrary& client, const os::SearchPath& path,
                         const Python& python);

  [[nodiscard]] const os::LoadedLibrary* loaded_as(std::string_view name) const;

  std::vector<os::LoadedLibrary> loaded;
  int client_cuda_major = 0;  // 0 when unknown.
  std::vector<os::Place> places;
  // The `nvidia` folders of the running Python, with a package for each CUDA library.
  std::vector<os::Path> wheel_roots;
};

bool is_shim(const os::LoadedLibrary& library);

// What a path that someone typed can mean: a file, a library folder, or the root above that.
std::vector<os::Place> named_places(const os::Path& entry, const std::string& variable);

}  // namespace cudnnshim::loader
