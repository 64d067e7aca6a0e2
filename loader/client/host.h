// A client's process, running or imagined: what it has loaded, needs, and can look in.
#pragma once

#include <optional>
#include <vector>

#include "loader/client/frameworks.h"
#include "loader/places/companions.h"
#include "loader/places/remembered.h"

namespace cudnnshim::loader {

struct Host {
  // By default, as it would be before it has loaded anything but the client.
  Host(const os::LoadedLibrary& client, os::Places path, Python python, Remembered noted = {},
       std::vector<os::LoadedLibrary> loaded = {});
  // `caller` is the address from which the level was first called.
  static Host of_this_process(int level, const void* caller = nullptr);

  [[nodiscard]] const os::LoadedLibrary* loaded_as(std::string_view name) const;
  [[nodiscard]] const os::Places& places() const { return companions.order->lists().places; }

  std::vector<os::LoadedLibrary> loaded;
  int cuda_major = 0;                // The client's, or 0 when unknown.
  std::optional<Accepted> accepted;  // By the client's framework.
  Remembered remembered;             // Beside its copy of the shim.
  Companions companions;
};

}  // namespace cudnnshim::loader
