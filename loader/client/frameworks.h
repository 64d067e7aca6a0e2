// What a Python framework was built with, loads and accepts: a table, and its package's own files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/client/client.h"
#include "loader/formats/version.h"

namespace cudnnshim::loader {

// The releases of its level that a client goes on with.
struct Accepted {
  [[nodiscard]] bool admits(Version release) const {
    return release >= oldest && (!is_only_that_minor || release.minor == oldest.minor);
  }

  Version oldest;
  bool is_only_that_minor = false;
};

// Empty means not known.
struct Framework {
  [[nodiscard]] bool owns(const os::Path& file) const;
  // Whether it loads that client of its own only on request.
  [[nodiscard]] bool is_optional(const os::Path& file) const;

  std::string name, version, cudnn, cuda;
  std::vector<os::Path> folders;  // The first is its package's.
  std::optional<Accepted> accepted;

  os::Path main_library;     // The one that loads CUDA's.
  std::vector<Names> opens;  // What that opens by names that its file does not show.
  bool shows_names = false;  // Its strings have them instead.
  std::string_view optional_file;
  bool preloads_wheels = false;
  std::vector<os::Path> other_folders;  // Where it looks besides.

  // Its own words, with {} for a library's name.
  std::string_view when_missing, when_refusing;
};

// Those in a site-packages folder that are built for CUDA.
std::vector<Framework> frameworks_in(const os::Path& packages);

// Nothing for a file of no framework, or of one that checks nothing.
std::optional<Accepted> accepted_by(const os::Path& client);

}  // namespace cudnnshim::loader
