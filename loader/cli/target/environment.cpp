#include "loader/cli/target/environment.h"

#include <algorithm>
#include <utility>

#include "loader/cli/target/interpreter.h"
#include "loader/cli/target/scan.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/programs.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

os::Path interpreter_in(const os::Path& prefix) {
  for (const os::Path& file : os::python_programs_in(prefix)) {
    if (os::is_plain_file(file)) return file;
  }
  return {};
}

os::Path prefix_around(const os::Path& interpreter) {
  std::error_code error;
  const os::Path real = canonical(os::behind_alias(interpreter), error);
  for (const os::Path& prefix : {interpreter.parent_path().parent_path(), interpreter.parent_path(),
                                 real.parent_path().parent_path(), real.parent_path()}) {
    // A launcher, such as pyenv's, lies in no Python's folder.
    if (!os::python_minor_in(prefix).empty()) return canonical(prefix);
  }
  return {};
}

void take_answer(const PythonAnswer& answer, Target& target) {
  loader::Python& python = target.python;
  const std::vector<os::Path> guessed = std::exchange(python.package_folders, {});
  for (const os::Path& folder : answer.folders) {
    const bool has_packages =
        loader::package_folder_of(folder) == folder ||
        std::ranges::any_of(guessed, [&](const os::Path& each) { return is_same(each, folder); });
    (has_packages ? python.package_folders : python.added_folders).push_back(folder);
  }
  target.loaded_at_start = answer.loaded;
  target.dll_folders = answer.dll_folders;
}

// An application that ships a Python is still an application.
bool has_more_than_python(const os::Path& prefix) {
  const auto is_the_systems = [&](const os::Place& place) {
    return place.origin == os::Origin::system_folder && is_inside(place.path, prefix);
  };
  return !is_there(prefix / "pyvenv.cfg") &&
         std::ranges::none_of(loader::path_of_any_program(), is_the_systems);
}

void scan_environment(Target& target, Reading reading, const os::Path& project, bool is_folder) {
  std::vector<os::Path> package_folders;
  for (const os::Path& folder : target.python.package_folders) {
    if (is_there(folder)) package_folders.push_back(canonical(folder));
  }
  Scanner scanner(target, reading);
  for (const auto* folders : {&package_folders, &target.python.added_folders}) {
    for (const os::Path& folder : *folders) scanner.add_frameworks(folder);
  }
  for (const os::Path& folder : package_folders) scanner.add_packages(folder);
  if (is_there(target.path / "conda-meta") || (is_folder && has_more_than_python(target.path)))
    scanner.add_folder(target.path);
  for (const os::Path& folder : target.python.added_folders) scanner.add_project(folder);
  if (!project.empty()) scanner.add_project(project);
  scanner.finish();
}

}  // namespace

Target python_target(const os::Path& prefix, const os::Path& interpreter,
                     loader::PythonOptions options) {
  Target target;
  target.kind = Target::Kind::python;
  target.path = prefix;
  target.python_options = options;
  target.interpreter = interpreter.empty() ? interpreter_in(prefix) : interpreter;
  const os::Path usual = os::python_programs_in(prefix).front();
  target.python = loader::python_at(target.interpreter.empty() ? usual : target.interpreter,
                                    options, os::python_minor_in(prefix),
                                    is_there(prefix / "pyvenv.cfg") ? os::Path() : prefix);
  return target;
}

std::optional<Target> read_environment(const os::Path& path, Reading reading,
                                       const os::Path& project, loader::PythonOptions options) {
  const bool is_folder = os::entry_at(path).kind == os::Entry::Kind::folder;
  if (is_folder && os::python_minor_in(path).empty()) return std::nullopt;
  os::Path prefix = is_folder ? canonical(path) : prefix_around(path);
  os::Path interpreter = is_folder ? interpreter_in(prefix) : path;
  std::string why_not = "it is missing";
  std::optional<PythonAnswer> answer;
  if (reading == Reading::asking && loader::is_python(interpreter)) {
    answer = ask_interpreter(interpreter, options, why_not);
  }
  if (answer && !is_folder && is_there(answer->prefix)) {
    prefix = canonical(answer->prefix);
    interpreter = answer->program;
  }
  if (prefix.empty()) return std::nullopt;

  Target target = python_target(prefix, interpreter, options);
  if (answer) take_answer(*answer, target);
  if (!answer && reading == Reading::asking && (!interpreter.empty() || is_environment(prefix))) {
    target.unread.push_back(
        {prefix, "its Python could not be asked for its paths (" + why_not + ')'});
  }
  scan_environment(target, reading, project, is_folder);
  return target;
}

std::optional<os::Path> active_environment() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const os::Path prefix = to_path(os::environment(variable).value_or(""));
    if (!prefix.empty() && !os::python_minor_in(prefix).empty()) return prefix;
  }
  return std::nullopt;
}

std::vector<os::Path> environments_in(const os::Path& folder) {
  std::vector<os::Path> found = entries_of(folder);
  std::erase_if(
      found, [](auto& each) { return !is_environment(each) || os::python_minor_in(each).empty(); });
  std::stable_partition(found.begin(), found.end(), [](auto& each) {
    return each.filename() == ".venv" || each.filename() == "venv";
  });
  return found;
}

}  // namespace cudnnshim::cli
