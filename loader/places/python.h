// A Python's environment, read as Python reads it. For the one that runs in this process that takes
// no GIL, whose holder may be waiting for the calling thread.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "loader/os/libraries.h"

namespace cudnnshim::loader {

struct Python {
  [[nodiscard]] bool is_known() const { return !prefixes.empty(); }

  std::vector<os::Path> package_folders;  // In the order of sys.path, as far as that is known.
  std::vector<os::Path> prefixes;
  std::vector<os::Path> added_folders{};  // By .pth files, as for an editable install.
  os::Path home{};                        // The folder of the program that a venv was made with.
  bool links_through_path = false;        // On Windows, an extension does so before 3.8.
  bool reads_start_up_files = true;       // Those that end in .pth.
};

struct PythonOptions {
  // From the arguments after the program's name.
  static PythonOptions in(std::span<const std::string> arguments);

  bool ignores_variables = false;
  bool ignores_user_site = false;
};

// By its name and what it holds. Nothing else is ever started to be asked.
bool is_python(const os::Path& program);

// The site-packages or dist-packages that the file lies in, or nothing.
os::Path package_folder_of(const os::Path& file);

// Catches what the program has added to sys.path.
void add_folders_in_use(std::span<const os::LoadedLibrary> loaded, Python& python);

// The one that is started by that path, which may be a link and need not exist. `base` is the
// prefix of its standard library, where that is known.
Python python_at(const os::Path& program, PythonOptions options = {}, std::string minor = {},
                 os::Path base = {});

// Empty when no Python runs.
Python running_python(std::span<const os::LoadedLibrary> loaded);

}  // namespace cudnnshim::loader
