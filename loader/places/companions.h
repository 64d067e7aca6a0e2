// Finds the libraries that cuDNN or its client needs: zlib, cuBLAS, NVRTC and the rest.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/places/places.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {

struct Companions {
  using Test = std::function<bool(const os::Path& file)>;

  // A valid library of that name for the file `needer`: the one that the system would give it, or
  // else the one that came with it, or else the first in the search order.
  [[nodiscard]] std::optional<os::Path> locate(const std::string& name,
                                               const os::Path& needer) const;
  [[nodiscard]] static std::optional<os::Path> locate_beside(const std::string& name,
                                                             const os::Path& folder);
  [[nodiscard]] std::optional<os::Path> locate_elsewhere(const std::string& name,
                                                         const Test& test = {}) const;

  // Loads it and what it needs, unless the process has one of that name. Returns the file.
  [[nodiscard]] std::optional<os::Path> preload(const std::string& name,
                                                const os::Path& needer) const;

  // Before `file` is loaded: preloads those of its needs that the system might not find.
  void preload_needs(const std::vector<std::string>& needed, const os::Path& file) const;

  os::Places system_path;
  std::shared_ptr<const SearchOrder> order;
};

// Whether cuDNN must be helped to a library of that name. The system's own are left to the system.
bool is_companion(const std::string& name);

// The same for a client, which may use any of NVIDIA's but the driver.
bool is_clients_companion(const std::string& name);

// What NVRTC opens by name when it first compiles, looking only on the search path. Empty for any
// other file.
std::vector<os::Path> builtins_of(const os::Path& nvrtc);

}  // namespace cudnnshim::loader
