// The environment of the Python that runs in this process. It is found without taking the GIL,
// whose holder may be waiting for the calling thread.
#pragma once

#include <span>
#include <vector>

#include "loader/os/libraries.h"

namespace cudnnshim::loader {

struct Python {
  std::vector<os::Path> package_folders;  // In the order of sys.path, as far as that is known.
  std::vector<os::Path> prefixes;
  std::vector<os::Path> added_folders{};  // By .pth files, as for an editable install.
};

// The site-packages or dist-packages that the file lies in, or nothing.
os::Path package_folder_of(const os::Path& file);

// Catches what the program has added to sys.path.
void add_folders_in_use(std::span<const os::LoadedLibrary> loaded, Python& python);

// The Python whose program lies in that folder. `version` is as Py_GetVersion gives it, and
// `real_prefix`, where it is known, differs from the folder's when the program is a link.
Python python_in(const os::Path& program_folder, std::string_view version,
                 const os::Path& real_prefix = {});

// Empty when no Python runs.
Python running_python(std::span<const os::LoadedLibrary> loaded);

}  // namespace cudnnshim::loader
