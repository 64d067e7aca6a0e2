// Files and folders whose paths may be longer than Windows takes unless it is told so.
#pragma once

#include <array>
#include <cstdint>
#include <system_error>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// The same file, under a name that can be opened whatever its length.
Path openable(const Path& file);

// What has that name, behind any links.
struct Entry {
  enum class Kind { none, forbidden, file, folder, other } kind = Kind::none;
  std::array<uint64_t, 2> identity{};  // The same for all names that the loader takes for one file.
};
Entry entry_at(const Path& path);

// A regular file, or a link to one. Opening a named pipe would wait for ever.
inline bool is_plain_file(const Path& file) { return entry_at(file).kind == Entry::Kind::file; }

struct FolderEntry {
  std::string name;
  bool is_folder;  // Or a link to one.
  bool is_link;
};

std::vector<FolderEntry> list_folder(const Path& folder, std::error_code& error);

// What keeps this user from putting a changed copy in its place, or nothing.
std::string why_not_the_users(const Path& file);

// Of a regular file, whether it is marked as a program.
bool is_executable(const Path& file);

}  // namespace cudnnshim::os
