// Gives a client the libraries that the system would not: its companions, and cuDNN's other names.
// `cudnnshim run` and activate() share it. It reads files, and loads none of them.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "loader/client/host.h"

namespace cudnnshim::loader {

struct Request {
  std::string name;
  os::Path asker;
  os::Places path;  // Where the system looks for it.
  bool is_linked = false;
};

// The process that asks.
struct Supplier {
  // The file to load for a companion, a part or the bare name of cuDNN. Nothing leaves it to the
  // system.
  [[nodiscard]] std::optional<os::Path> answer(const Request& request) const;

  // The file at which the system's search ends, unless that is damaged.
  [[nodiscard]] std::optional<os::Path> systems_answer(const Request& request) const;
  // The level that a client means by "libcudnn.so", or 0 if that is not served.
  [[nodiscard]] int level_of_bare_name(const Request& request) const;
  [[nodiscard]] Host host_of(const Request& request) const;
  [[nodiscard]] bool has_loaded(const std::string& name) const;

  os::Path root;  // The shim's lib/cudnnshim.
  Python python;
  std::vector<os::LoadedLibrary> loaded;
  std::set<int> levels;  // In front of which the shim is to stand.
};

inline constexpr std::string_view bare_cudnn_name = "libcudnn.so";

// The first file of that name on the path that is not the shim's.
std::optional<os::Path> real_cudnn_for(const Request& request);

}  // namespace cudnnshim::loader
