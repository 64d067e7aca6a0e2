// Keeps two commands from changing the same files. The lock is no file, and ends with its process.
#pragma once

#include <cstdint>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::os {

// Covers a folder and all that is below it, under any of their names.
class FolderLock {
 public:
  FolderLock() = default;
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { release(); }

  // False while another process has the folder, one above it or one below it.
  [[nodiscard]] bool try_take(const Path& canonical_folder);

 private:
  void release();

  std::vector<intptr_t> handles_;
};

inline constexpr bool holds_loaded_files = is_windows;

// Whether a running program keeps the file from being deleted, which only Windows lets it do.
bool is_in_use(const Path& file);

}  // namespace cudnnshim::os
