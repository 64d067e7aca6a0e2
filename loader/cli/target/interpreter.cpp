#include "loader/cli/target/interpreter.h"

#include <system_error>

#include "loader/os/command.h"
#include "loader/os/conventions.h"
#include "loader/os/listing.h"
#include "loader/os/programs.h"
#include "loader/os/scoped_variables.h"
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
own = os.path.dirname(os.__file__), sys.prefix, getattr(sys, 'base_prefix', '')
for folder in sys.path:
    is_own = folder in own or folder.endswith(('lib-dynload', 'DLLs'))
    if os.path.isdir(folder) and not is_own: tell(b'folder', os.path.realpath(folder))
if os.path.exists('/proc/self/maps'):
    for line in open('/proc/self/maps', 'rb'):
        if b'/libcu' in line and b' 00000000 ' in line: tell(b'loaded', line.split(None, 5)[5][:-1])
tell(b'program', sys.executable)
tell(b'prefix', sys.prefix)
)py";

}  // namespace

bool is_python_launcher(const os::Path& file) {
  const std::string stem = lower_case(to_text(file.stem()));
  if (os::is_batch_file(file)) return loader::is_python(os::Path(file).replace_extension());
  return os::is_executable(file) && !os::has_rpaths &&
         (stem == "py" || stem == "pyw" ||
          to_text(os::behind_alias(file)).find(".PythonManager_") != std::string::npos);
}

os::Path python_behind(const os::Path& launcher, std::span<const std::string> arguments) {
  // Python's install manager would download one for the question.
  const os::ScopedVariables variables(
      {{"PYTHON_MANAGER_AUTOMATIC_INSTALL", "false"}, {"PYTHONIOENCODING", "utf-8"}});
  std::vector<std::string> words{"-c", "import sys; print(sys.executable)"};
  if (!arguments.empty() && (arguments[0].starts_with("-3") || arguments[0].starts_with("-V:")))
    words.insert(words.begin(), arguments[0]);
  try {
    const os::Finished child = os::run_captured(launcher, words, std::chrono::seconds(20));
    const std::vector<std::string> lines = split_list(child.output, '\n');
    if (child.ending.empty() && !lines.empty() && os::is_plain_file(to_path(lines.back())))
      return to_path(lines.back());
  } catch (const std::system_error&) {
    return {};
  }
  return {};
}

std::string letters_of(loader::PythonOptions options) {
  return std::string(options.ignores_variables ? "E" : "") + (options.ignores_user_site ? "s" : "");
}

std::vector<std::string> told_by_python(const std::string& output, std::string_view kind) {
  const std::string mark = '\0' + ("cudnnshim " + std::string(kind) + ' ');
  std::vector<std::string> all;
  for (size_t at = 0; (at = output.find(mark, at)) != std::string::npos; at += mark.size())
    all.emplace_back(&output[at + mark.size()]);
  return all;
}

std::optional<PythonAnswer> ask_interpreter(const os::Path& program, loader::PythonOptions options,
                                            std::string& why_not) {
  constexpr std::chrono::seconds limit(20);
  os::Finished child;
  try {
    const std::string letters = std::string(os::has_rpaths ? "-B" : "-BS") + letters_of(options);
    child = os::run_captured(program, {letters, "-c", python_question}, limit);
  } catch (const std::system_error& error) {
    child.ending = error.code().message();
  }
  PythonAnswer answer;
  const auto paths = [&](std::string_view kind) {
    std::vector<os::Path> all;
    for (const std::string& text : told_by_python(child.output, kind)) all.push_back(to_path(text));
    return all;
  };
  for (const os::Path& path : paths("prefix")) answer.prefix = path;
  for (const os::Path& path : paths("program")) answer.program = path;
  answer.folders = paths("folder");
  answer.loaded = paths("loaded");
  answer.dll_folders = paths("dlls");
  if (!answer.prefix.empty()) return answer;
  why_not = child.timed_out        ? "no answer in 20 s"
            : child.ending.empty() ? "no answer"
                                   : child.ending;
  return std::nullopt;
}

}  // namespace cudnnshim::cli
