#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "loader/os/listing.h"

namespace cudnnshim::os {

Path openable(const Path& file) { return file; }

bool is_plain_file(const Path& file) {
  struct stat facts {};
  return stat(file.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

std::vector<FolderEntry> list_folder(const Path& folder, std::error_code& error) {
  std::vector<FolderEntry> entries;
  DIR* stream = opendir(folder.c_str());
  if (stream == nullptr) {
    error.assign(errno, std::generic_category());
    return entries;
  }
  while (const dirent* entry = readdir(stream)) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    const auto type_of = [&](int flags) -> int {
      struct stat facts {};
      return fstatat(dirfd(stream), name.c_str(), &facts, flags) == 0 ? IFTODT(facts.st_mode) : 0;
    };
    const int type = entry->d_type != DT_UNKNOWN ? entry->d_type : type_of(AT_SYMLINK_NOFOLLOW);
    entries.push_back({name, (type == DT_LNK ? type_of(0) : type) == DT_DIR, type == DT_LNK});
  }
  closedir(stream);
  return entries;
}

bool is_executable(const Path& file) {
  struct stat facts {};
  return stat(file.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
         (facts.st_mode & S_IXUSR) != 0;
}

}  // namespace cudnnshim::os
