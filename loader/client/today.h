// What the system would give a client without our help.
#pragma once

#include <optional>

#include "loader/client/client.h"

namespace cudnnshim::loader {

// The file that answers to the client's name for cuDNN. It may be a copy of the shim.
std::optional<os::Path> todays_front(const Client& client);

// The base of the real cuDNN that would then do the work, had the shim never been put in front.
std::optional<os::Path> todays_base(const os::Places& path, int level);
// The same behind a front that is loaded already.
std::optional<os::Path> base_behind(const os::Path& front, int major, const os::Places& path);

}  // namespace cudnnshim::loader
