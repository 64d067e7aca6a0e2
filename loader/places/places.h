// The search order: where cuDNN and its companions may be, for one client.
#pragma once

#include <vector>

#include "loader/os/search_path.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {

struct SearchOrder {
  SearchOrder(const os::Path& client, const os::Places& system_path, const Python& python,
              const std::vector<os::Path>& remembered = {});

  os::Places places;
  // Left out, because anyone could have put a library there.
  os::Places refused;
  // The `nvidia` folders of the Python, with a package for each CUDA library.
  std::vector<os::Path> wheel_roots;
  std::vector<os::Path> store_roots;  // The same of the store.
};

// What a path that someone typed can mean: a file, a library folder, or the root above that.
os::Places named_places(const os::Path& entry, os::Origin origin);

}  // namespace cudnnshim::loader
