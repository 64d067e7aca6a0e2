// Gathers the facts about each request of a process, and has decide() answer it. It reads files,
// and loads none of them.
#pragma once

#include <functional>
#include <set>

#include "loader/resolve/resolve.h"
#include "loader/survey/survey.h"

namespace cudnnshim::loader {

struct Supplier {
  // For a companion, a part or the bare name of cuDNN. Any other request is kept.
  [[nodiscard]] Supply supply_for(const Lookup& request) const;

  // For cuDNN under a name that tells the level, or at a path. `real` is the front that the system
  // would give without us, or empty.
  [[nodiscard]] Supply supply_cudnn(const Lookup& request, int level, const os::Path& real) const;

  // All that the process lacks, and all that those lack in turn, each after its asker. The process
  // is given each.
  [[nodiscard]] std::vector<Supply> supplies_for(Process& process, const Files& files) const;

  // The level that a client means by "libcudnn.so", or 0 if that is not served.
  [[nodiscard]] int level_of_bare_name(const Lookup& request) const;

  Policy policy;
  os::Path root;  // The shim's lib/cudnnshim.
  Python python{};
  std::vector<os::LoadedLibrary> loaded{};
  std::set<int> levels{};  // In front of which the shim is to stand.

  // Where the client is known already.
  const Host* host = nullptr;
  const Gpus* gpus = nullptr;
  const Installation* cudnn = nullptr;  // Chosen for it.
  // The last resort for a companion.
  std::function<std::optional<os::Path>(const std::string& name)> in_target{};
};

// What a library that is given will open by itself: NVRTC its builtins, and cuDNN the rest of it.
void add_requests_of(const os::Path& file, const Installation* cudnn, Process& process);

}  // namespace cudnnshim::loader
