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

  // From its own word on the release that it was built with.
  void take_built_cudnn(Version built);

  std::string name, version, cudnn, cuda;
  std::string_view module;  // As Python imports it.
  bool is_for_cuda = true;
  bool checks_cudnn = false;
  bool can_do_without_cudnn = false;
  std::vector<os::Path> folders;  // The first is its package's.
  std::optional<Accepted> accepted;

  os::Path main_library;   // The one that loads CUDA's.
  os::Path first_library;  // It loads that one before any other, for the libraries that it links.
  std::vector<os::Path> other_openers;  // They open the same names.
  std::vector<Names> opens;             // What that opens by names that its file does not show.
  bool shows_names = false;             // Its strings have them instead.
  std::string_view optional_file;
  bool preloads_wheels = false;
  bool preloads_as_last_resort = false;  // Only once its first library has failed to load.
  std::string package;                   // As pip names it.
  std::string overwritten_by;  // The package for the CPU, which was installed over its files.
  std::vector<os::Path> other_folders;  // Where it looks besides.

  // Its own words, with {} for a library's name or release. The release that it was built with
  // follows the second.
  std::string_view when_missing, when_refusing;
};

// Those in a site-packages folder that are built for CUDA.
std::vector<Framework> frameworks_in(const os::Path& packages);

// All there, each taken for a build for the CPU.
std::vector<Framework> cpu_builds_in(const os::Path& packages);

// Nothing for a file of no framework, or of one that checks nothing.
std::optional<Accepted> accepted_by(const os::Path& client);

}  // namespace cudnnshim::loader
