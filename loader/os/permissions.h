// Who may use what we add.
#pragma once

#include "loader/os/os.h"

namespace cudnnshim::os {

// Lets all read it who can reach its folder, since one account often installs what another runs.
// Where the file system has no permissions, nothing happens.
void share_with_folders_users(const Path& path);

}  // namespace cudnnshim::os
