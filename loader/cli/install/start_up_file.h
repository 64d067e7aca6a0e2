// The .pth files with which earlier releases had every start of a Python load the shim and other
// libraries. They are read, upgraded and undone, and never written.
#pragma once

#include <string_view>

#include "loader/resolve/resolve.h"

namespace cudnnshim::cli {

// The level that a file of this name loads, or 0.
int start_up_level(const os::Path& file);

// The one that follows the `load` and `spare` lines of cudnnshim.conf.
inline constexpr std::string_view preloading_name = "cudnnshim-libraries.pth";

// Of either kind, by its name alone.
bool is_of_start_up(const os::Path& file);

// One that loads a level, by its name and contents.
bool is_start_up_file(const os::Path& file);

// Adds what those in that folder load before `entry`.
void follow_start_up_files(const os::Path& packages, const os::Path& entry,
                           loader::Process& process);

}  // namespace cudnnshim::cli
