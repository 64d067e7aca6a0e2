// What a Python framework was built with and accepts, from its package's own files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/client/client.h"
#include "loader/formats/version.h"

namespace cudnnshim::loader {

// Empty means not known.
struct Framework {
  std::string name, version, cudnn, cuda;
  os::Path folder;
  // For one that puts cuDNN's name together when it runs, so that its binaries do not tell.
  std::optional<Client> hidden_client;
};

// Those in a site-packages folder that are built for CUDA.
std::vector<Framework> frameworks_in(const os::Path& packages);

// Frameworks refuse an older minor than they were built with. Nothing for a file of none.
std::optional<Version> oldest_accepted_by(const os::Path& client);

}  // namespace cudnnshim::loader
