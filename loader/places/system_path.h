// The system's own search, followed on files that need not be loaded.
#pragma once

#include <optional>
#include <string>

#include "loader/formats/library_file.h"
#include "loader/os/listing.h"
#include "loader/os/search_path.h"

namespace cudnnshim::loader {

// Where the system looks for what `file` needs. `loaders` is the path of whoever loads it, whose
// RPATH also serves the libraries below.
os::Places search_path_of(const os::Path& file, LibraryFile& library, os::Places loaders);

// What a place has under that name, if it has anything.
inline os::Path file_in(const os::Place& place, const os::Path& name) {
  return place.path.filename() == name ? place.path : place.path / name;
}

// Whether the system would try that file of the place's.
bool is_offered(const os::Place& place, const os::Path& file);

// Whether it is one of Windows' own DLLs, whose needs are Windows' to meet.
bool is_of_windows(const os::Places& path, const os::Path& file);

// The first library of that name.
std::optional<os::Path> find_on(const os::Places& path, const std::string& name);

}  // namespace cudnnshim::loader
