// Asks a Python what it has done by the time that a program's first line runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/places/python.h"

namespace cudnnshim::cli {

struct PythonAnswer {
  os::Path prefix, program;
  std::vector<os::Path> folders;  // Of sys.path, less the standard library's.
  std::vector<os::Path> loaded, dll_folders;
};

// Windows' `py`, or a batch file of pyenv-win's: only starting it tells which Python it starts.
bool is_python_launcher(const os::Path& file);
// Empty if it starts none. The first of the arguments may choose a release.
os::Path python_behind(const os::Path& launcher, std::span<const std::string> arguments = {});

// Nothing if it does not answer. `why_not` then says how it ended.
std::optional<PythonAnswer> ask_interpreter(const os::Path& program, loader::PythonOptions options,
                                            std::string& why_not);

// For its command line, without the dash.
std::string letters_of(loader::PythonOptions options);

// What a script of ours has told under that name, among all else that was printed.
std::vector<std::string> told_by_python(const std::string& output, std::string_view kind);

}  // namespace cudnnshim::cli
