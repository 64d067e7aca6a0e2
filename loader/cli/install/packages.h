// What pip and conda say of a file.
#pragma once

#include "loader/os/os.h"

namespace cudnnshim::cli {

// The installed package that lists the file as its own, with its version, or nothing. The file need
// not exist.
std::string package_that_lists(const os::Path& file);
inline bool is_listed_by_a_package(const os::Path& file) {
  return !package_that_lists(file).empty();
}

}  // namespace cudnnshim::cli
