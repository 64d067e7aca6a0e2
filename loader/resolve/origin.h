// What follows from the reason for which a place is searched.
#pragma once

#include <string>

#include "loader/os/search_path.h"

namespace cudnnshim::loader {

// The system would look there too.
bool is_systems(os::Origin origin);
// The user has named it in a variable.
bool is_named(os::Origin origin);
// What lies there came with the client.
bool is_shipped(os::Origin origin);

// For messages.
std::string origin_text(const os::Place& place);

}  // namespace cudnnshim::loader
