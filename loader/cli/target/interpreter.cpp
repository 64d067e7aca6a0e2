#include "loader/cli/target/interpreter.h"

#include <system_error>

#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// For Python 2.7 on. It imports nothing from the working folder. On Windows the start-up files are
// held back until add_dll_directory can be overheard.
constexpr const char* python_question = R"py(
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import os
def tell(kind, path):
    if not isinstance(path, bytes): path = os.fsencode(path)
    os.write(1, b'\0cudnnshim ' + kind + b' ' + path + b'\0')
if sys.flags.no_site:
    add = getattr(os, 'add_dll_directory', None)
    if add: os.add_dll_directory = lambda path: (add(path), tell(b'dlls', path))[0]
    import site
    site.main()
own = os.path.dirname(os.__file__)
for folder in sys.path:
    is_own = folder in (own, sys.prefix) or folder.endswith(('lib-dynload', 'DLLs'))
    if os.path.isdir(folder) and not is_own: tell(b'folder', os.path.realpath(folder))
if os.path.exists('/proc/self/maps'):
    for line in open('/proc/self/maps', 'rb'):
        if b'/libcu' in line and b' 00000000 ' in line: tell(b'loaded', line.split(None, 5)[5][:-1])
tell(b'program', sys.executable)
tell(b'prefix', sys.prefix)
)py";

}  // namespace

std::optional<PythonAnswer> ask_interpreter(const os::Path& program, std::string& why_not) {
  constexpr std::chrono::seconds limit(20);
  os::Finished child;
  try {
    child =
        os::run_captured(program, {os::is_windows ? "-BS" : "-B", "-c", python_question}, limit);
  } catch (const std::system_error& error) {
    child.ending = error.code().message();
  }
  PythonAnswer answer;
  for (size_t start = 0; start < child.output.size();) {
    const std::string_view told(&child.output[start]);
    start += told.size() + 1;
    const auto tells = [&](std::string_view kind, auto take) {
      const std::string mark = "cudnnshim " + std::string(kind) + ' ';
      if (told.starts_with(mark)) take(to_path(told.substr(mark.size())));
    };
    tells("prefix", [&](const os::Path& path) { answer.prefix = path; });
    tells("program", [&](const os::Path& path) { answer.program = path; });
    tells("folder", [&](const os::Path& path) { answer.folders.push_back(path); });
    tells("loaded", [&](const os::Path& path) { answer.loaded.push_back(path); });
    tells("dlls", [&](const os::Path& path) { answer.dll_folders.push_back(path); });
  }
  if (!answer.prefix.empty()) return answer;
  why_not = child.timed_out        ? "no answer in 20 s"
            : child.ending.empty() ? "no answer"
                                   : child.ending;
  return std::nullopt;
}

}  // namespace cudnnshim::cli
