// Where Python and conda keep things on this system. A `minor` is the "11" of 3.11, or a "13t".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// Of a Python whose program lies in that folder.
Path python_prefix_of(const Path& program_folder);

// Empty for a folder that is no Python's prefix.
std::string python_minor_in(const Path& prefix);

// Those that a Python may have, in its order.
std::vector<Path> python_programs_in(const Path& prefix);
std::vector<Path> package_folders_in(const Path& prefix, const std::string& minor);

// Below `base`, or with none below the usual one. It is relative if there is no home folder.
Path user_site_in(const Path& base, const std::string& minor);

// What the Python whose program lies in that folder takes for PYTHONUSERBASE, if it is its own.
Path own_user_base_of(const Path& program_folder);

Path conda_libraries_in(const Path& prefix);

// As Python's C interface gives it.
Path path_from_python(std::wstring_view text);

}  // namespace cudnnshim::os
