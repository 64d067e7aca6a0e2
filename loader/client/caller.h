// Which module of this process is a level's client.
#pragma once

#include <span>

#include "loader/os/libraries.h"

namespace cudnnshim::loader {

// A foreign function interface, which loads and calls for the program.
bool is_go_between(const os::Path& file);

// The module that `address` lies in. Behind a foreign function interface it is the program.
const os::LoadedLibrary& caller_at(const void* address, std::span<const os::LoadedLibrary> loaded);

// The module whose search path decides which cuDNN the caller gets: once a library is loaded, the
// system gives it to all who ask for its name.
const os::LoadedLibrary& first_to_ask(int level, const os::LoadedLibrary& caller,
                                      std::span<const os::LoadedLibrary> loaded);

bool links_level(const os::LoadedLibrary& library, int level);

}  // namespace cudnnshim::loader
