// Finds the libraries that cuDNN needs: zlib, cuBLAS, NVRTC and the rest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/surroundings.h"

namespace cudnnshim::loader {

class Dependencies {
 public:
  explicit Dependencies(const Surroundings& surroundings);

  // A valid file of that name: the one that came with the cuDNN in `folder`, or else the first in
  // the places that the process uses.
  [[nodiscard]] std::optional<os::Path> locate(const std::string& name,
                                               const os::Path& folder) const;
  [[nodiscard]] static std::optional<os::Path> locate_beside(const std::string& name,
                                                             const os::Path& folder);
  [[nodiscard]] std::optional<os::Path> locate_elsewhere(const std::string& name) const;

  // Loads it and what it needs, unless the process has one of that name. Returns the file.
  [[nodiscard]] std::optional<os::Path> preload(const std::string& name,
                                                const os::Path& folder) const;

  // Before `file` is loaded: preloads those of its needs that the system might not find.
  void preload_needs(const std::vector<std::string>& needed, const os::Path& file) const;

 private:
  std::vector<os::Path> folders_;
};

// Whether cuDNN must be helped to a library of that name. The system's own are left to the system.
bool is_companion(const std::string& name);

// Windows makes up DLLs of some names, which have no file.
bool is_virtual(const std::string& name);

}  // namespace cudnnshim::loader
