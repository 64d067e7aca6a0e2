// A client's process, running or imagined: what it has loaded, needs, and can look in.
#pragma once

#include <optional>
#include <vector>

#include "loader/client/frameworks.h"
#include "loader/places/places.h"
#include "loader/places/remembered.h"

namespace cudnnshim::loader {

struct Host {
  // As it would be before it has loaded anything but the client.
  Host(const os::LoadedLibrary& client, os::Places path, const Python& python,
       Remembered noted = {});
  // `caller` is the address from which the level was first called.
  static Host of_this_process(int level, const void* caller = nullptr);

  [[nodiscard]] const os::LoadedLibrary* loaded_as(std::string_view name) const;

  std::vector<os::LoadedLibrary> loaded;
  int cuda_major = 0;                // The client's, or 0 when unknown.
  std::optional<Accepted> accepted;  // By the client's framework.
  os::Places system_path;
  Remembered remembered;  // Beside its copy of the shim.
  SearchOrder order;
};

}  // namespace cudnnshim::loader
