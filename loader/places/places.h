// The search order: where cuDNN and its companions may be, for one client.
#pragma once

#include <atomic>
#include <vector>

#include "loader/os/search_path.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {

// Any thread may use it. Most starts need none of it, so it is worked out when it is first asked.
struct SearchOrder {
  struct Lists {
    os::Places places;
    os::Places refused;  // Left out, because anyone could have put a library there.
    // For companions: the Python's wheels, the places, the store, and last the wheels that were
    // installed together with one that has any of those or a folder `in_use`.
    std::vector<os::Path> folders;
  };

  ~SearchOrder() { delete made.load(); }
  [[nodiscard]] const Lists& lists() const;

  os::Path client;
  os::Places system_path;
  Python python;
  std::vector<os::Path> remembered;
  std::vector<os::Path> in_use;
  mutable std::atomic<const Lists*> made{nullptr};
};

// What a path that someone typed can mean: a file, a library folder, or the root above that.
os::Places named_places(const os::Path& entry, os::Origin origin);

// The library folders of NVIDIA's wheels in a Python.
std::vector<os::Path> wheel_folders(const Python& python);

// Those that were installed together with the wheel that has this folder, if it is a wheel's.
std::vector<os::Path> wheel_folders_beside(const os::Path& folder);

// What a place has under that name, if it has anything.
inline os::Path file_in(const os::Place& place, const os::Path& name) {
  return place.path.filename() == name ? place.path : place.path / name;
}

}  // namespace cudnnshim::loader
