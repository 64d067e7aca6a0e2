// Which system this is, and what it has told the process at its start.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "loader/os/code.h"

namespace cudnnshim::os {

using Path = std::filesystem::path;

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

// UTF-8. Nothing is set in a privileged process.
std::optional<std::string> environment(const char* name);

// The working folder as it was when this code was loaded. The host may have left it since.
Path starting_folder();

}  // namespace cudnnshim::os
