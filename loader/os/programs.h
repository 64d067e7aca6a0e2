// Which file a command's first word stands for.
#pragma once

#include <optional>

#include "loader/os/os.h"

namespace cudnnshim::os {

// As a shell finds it: on Windows by the endings in PATHEXT.
std::optional<Path> program_on_path(const Path& name);

// The same for a word that may have a folder. Windows also looks in the working folder.
std::optional<Path> program_for(const Path& word);

// The program behind one of Windows' app execution aliases, which can be started but not opened.
// Any other file is its own.
Path behind_alias(const Path& file);

// Whether only cmd can run it.
bool is_batch_file(const Path& file);

}  // namespace cudnnshim::os
