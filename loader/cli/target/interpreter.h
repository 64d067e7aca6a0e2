// Asks a Python what it has done by the time that a program's first line runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

struct PythonAnswer {
  os::Path prefix, program;
  std::vector<os::Path> folders;  // Of sys.path, less the standard library's.
  std::vector<os::Path> loaded, dll_folders;
};

// Nothing if it does not answer. `why_not` then says how it ended.
std::optional<PythonAnswer> ask_interpreter(const os::Path& program, std::string& why_not);

}  // namespace cudnnshim::cli
