// The shim's messages to the user.
#pragma once

#include <string_view>

#include "shim/base/settings.h"

namespace cudnnshim {

void log(LogLevel severity, std::string_view message);

// Also with the log off, because some clients ignore statuses. It neither locks nor allocates.
void log_crash(std::string_view message) noexcept;  // NOLINT(bugprone-exception-escape)

}  // namespace cudnnshim
