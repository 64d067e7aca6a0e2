#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "loader/os/lock.h"

namespace cudnnshim::os {

// The folder alone, and each one above it together with others. So a folder waits for its parent
// and the reverse, and two that lie side by side do not wait.
bool FolderLock::try_take(const Path& canonical_folder) {
  int kind = LOCK_EX;
  for (Path folder = canonical_folder;; folder = folder.parent_path(), kind = LOCK_SH) {
    // A folder that cannot be read, or a file system that has no locks, must not stop the command.
    if (const int handle = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); handle >= 0) {
      handles_.push_back(handle);
      if (flock(handle, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) break;
    }
    if (!folder.has_relative_path()) return true;
  }
  release();
  return false;
}

void FolderLock::release() {
  for (const intptr_t handle : handles_) close(static_cast<int>(handle));
  handles_.clear();
}

bool is_in_use(const Path& /*file*/) { return false; }

}  // namespace cudnnshim::os
