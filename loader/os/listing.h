// Files and folders whose paths may be longer than Windows takes unless it is told so.
#pragma once

#include <system_error>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// The same file, under a name that can be opened whatever its length.
Path openable(const Path& file);

// A regular file, or a link to one. Opening a named pipe would wait for ever.
bool is_plain_file(const Path& file);

struct FolderEntry {
  std::string name;
  bool is_folder;  // Or a link to one.
  bool is_link;
};

std::vector<FolderEntry> list_folder(const Path& folder, std::error_code& error);

// Of a regular file, whether it is marked as a program.
bool is_executable(const Path& file);

}  // namespace cudnnshim::os
