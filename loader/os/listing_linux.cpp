#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "loader/os/listing.h"

namespace cudnnshim::os {

Path openable(const Path& file) { return file; }

Entry entry_at(const Path& path) {
  using enum Entry::Kind;
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return {errno == EACCES ? forbidden : none};
  return {S_ISREG(facts.st_mode)   ? file
          : S_ISDIR(facts.st_mode) ? folder
                                   : other,
          {facts.st_dev, facts.st_ino}};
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

std::string why_not_the_users(const Path& file) {
  struct stat facts {};
  if (stat(file.c_str(), &facts) != 0) return "it is missing";
  if ((facts.st_mode & (S_ISUID | S_ISGID)) != 0) return "it is setuid or setgid";
  if (getxattr(file.c_str(), "security.capability", nullptr, 0) > 0) return "it has capabilities";
  if (facts.st_uid != geteuid()) return "it belongs to another user";
  const bool is_writable =
      (facts.st_mode & S_IWUSR) != 0 && access(file.parent_path().c_str(), W_OK) == 0;
  return is_writable ? "" : "it is read-only";
}

bool is_executable(const Path& file) {
  struct stat facts {};
  return stat(file.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
         (facts.st_mode & S_IXUSR) != 0;
}

}  // namespace cudnnshim::os
