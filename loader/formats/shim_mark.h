// Tells a copy of the shim, or an alias of it, from cuDNN, whose names it has.
#pragma once

#include "loader/formats/library_file.h"
#include "loader/os/libraries.h"

namespace cudnnshim::loader {

bool is_shim(LibraryFile& library);
// False for what is no library.
bool is_shim_file(const os::Path& file);
// Asks the copy in memory, because its file may have been replaced since.
bool is_loaded_shim(const os::LoadedLibrary& library);

}  // namespace cudnnshim::loader
