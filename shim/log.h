// The shim's messages to the user.
#pragma once

#include <string_view>

#include "shim/settings.h"

namespace cudnnshim {

void log(LogLevel severity, std::string_view message);

}  // namespace cudnnshim
