// Commands as they are pasted into the shell from which this one was started.
#pragma once

#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

enum class Shell { sh, cmd, powershell };

Shell users_shell();

// As one word of a command, with the home folder left to the shell.
std::string for_shell(const os::Path& path);
// Several, each after a space.
std::string words_for_shell(const std::vector<std::string>& words);
// As its first word. One that is on PATH is given by its name.
std::string program_for_shell(const os::Path& program);
// Our own.
std::string tool_for_shell();

std::string setting_for_shell(const std::string& variable, const std::vector<os::Path>& values);

// One line, which stops at the first step that fails.
std::string chained(const std::vector<std::string>& steps);

}  // namespace cudnnshim::cli
