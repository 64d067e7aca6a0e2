// Folders for the files of child processes.
#pragma once

#include <random>
#include <string>

#include "loader/os/os.h"

namespace cudnnshim::os {

// A new one that is ours alone, whose name starts so.
inline Path new_private_folder(const std::string& start,
                               const Path& parent = std::filesystem::temp_directory_path()) {
  Path folder;
  do {
    folder = parent / (start + std::to_string(std::random_device()()));
  } while (!create_directory(folder));
  permissions(folder, std::filesystem::perms::owner_all);
  return folder;
}

// It goes with all that is in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Path& parent = std::filesystem::temp_directory_path())
      : path_(new_private_folder("cudnnshim-", parent)) {}
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code error;
    remove_all(path_, error);
  }

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace cudnnshim::os
