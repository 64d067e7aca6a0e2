// What the user has named, and the clients of cuDNN in it.
#pragma once

#include <array>
#include <map>
#include <set>
#include <stdexcept>

#include "loader/cli/target/probe.h"
#include "loader/client/client.h"
#include "loader/client/frameworks.h"
#include "loader/formats/problem.h"
#include "loader/os/programs.h"
#include "loader/places/python.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::cli {

using loader::Client;
using loader::Linking;

// Ends the tool with exit code 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Reading {
  quick,     // Of a Python's files, only the largest are read for what they open.
  thorough,  // All are.
  asking,    // And the interpreter is asked for its paths.
};

// A program or library of the target, whether or not it uses cuDNN.
struct Binary {
  os::Path file;
  bool is_program = false;
};

// The tool that installs an environment's packages, if that is not plain pip.
struct Manager {
  enum class Tool { none, uv, poetry, pixi, conda };

  Tool tool = Tool::none;
  os::Path folder{};  // The project's, or conda's prefix.
};

// Two releases of one major whose files one process has loaded side by side.
struct Clash {
  struct Copy {
    os::Path folder;
    Version release;
    bool operator==(const Copy&) const = default;
  };

  std::array<Copy, 2> copies;
  bool operator==(const Clash&) const = default;
};

struct Target {
  enum class Kind { none, binary, python, application, cudnn, command };

  [[nodiscard]] const loader::Framework* framework_of(const os::Path& file) const;

  // Null if it was not tried.
  [[nodiscard]] const Probe* probe_of(const loader::Framework& framework) const {
    const auto probe = probes.find(framework.name);
    return probe != probes.end() ? &probe->second : nullptr;
  }

  Kind kind = Kind::none;
  os::Path path;  // For a Python, its prefix.
  std::vector<Client> clients;
  std::vector<os::Path> fronts;  // The files in it that have a front's name.
  std::vector<loader::Framework> frameworks, cpu_builds;
  std::map<std::string, Probe> probes;  // By the framework's name.
  std::vector<Clash> clashes;
  std::vector<loader::Problem> unread;
  // By name_key(): its binaries under their own names, and under each name that they link.
  std::multimap<std::string, Binary> binaries, linkers;

  loader::Python python;
  loader::PythonOptions python_options;
  os::Path interpreter, script;
  Manager manager;

  os::Path project;  // The script or folder that was named, if it has clients or CUDA libraries.
  std::vector<os::Path> loaded_at_start, dll_folders;  // By the interpreter's start-up files.

  std::vector<std::string> command;
  std::string ending;                    // As in os::Finished.
  std::vector<loader::Process> watched;  // For each client, what was seen of its process.
};

using os::program_on_path;

// A path as typed, or the name of a program on PATH. Throws UsageError if there is no such thing.
os::Path resolve(const std::string& typed);

// A script stands for the Python that it names. Throws UsageError for a file of another kind.
Target read_target(const os::Path& path, Reading reading = Reading::quick);

// As the doctor is given it: also nothing, for the usual environment, and a project's folder.
Target find_target(const std::string& typed, Reading reading);

}  // namespace cudnnshim::cli
