// On Windows a virus scanner or an indexer holds a new file for a moment. These wait for that.
#pragma once

#include <system_error>

#include "loader/os/os.h"

namespace cudnnshim::os {

void rename_patiently(const Path& from, const Path& to, std::error_code& error);
// Throws std::filesystem::filesystem_error.
void rename_patiently(const Path& from, const Path& to);

// As is_in_use(), after that wait.
bool stays_in_use(const Path& file);

}  // namespace cudnnshim::os
