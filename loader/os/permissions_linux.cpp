#include "loader/os/permissions.h"

namespace cudnnshim::os {

// Whatever the umask.
void share_with_folders_users(const Path& path) {
  using enum std::filesystem::perms;
  std::error_code ignored;
  if (is_symlink(path)) return;
  permissions(path,
              group_read | others_read | (is_directory(path) ? group_exec | others_exec : none),
              std::filesystem::perm_options::add, ignored);
}

}  // namespace cudnnshim::os
