// What the user has named, and the clients of cuDNN in it.
#pragma once

#include <set>
#include <stdexcept>

#include "loader/client/client.h"
#include "loader/client/frameworks.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {

using loader::Client;
using loader::Linking;

// Ends the tool with exit code 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Target {
  enum class Kind { none, binary, python, application, cudnn };

  [[nodiscard]] std::set<int> levels() const;

  Kind kind = Kind::none;
  os::Path path;  // For a Python, its prefix.
  loader::Python python;
  std::vector<Client> clients;
  std::vector<os::Path> fronts;  // The files in it that have a front's name.
  std::vector<loader::Framework> frameworks;
};

std::optional<os::Path> program_on_path(const os::Path& name);

// A path as typed, or the name of a program on PATH. Throws UsageError if there is no such thing.
os::Path resolve(const std::string& typed);

// A script stands for the Python that it names. Throws UsageError for a file of another kind.
Target read_target(const os::Path& path);

}  // namespace cudnnshim::cli
