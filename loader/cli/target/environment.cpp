#include "loader/cli/target/environment.h"

#include <algorithm>
#include <utility>

#include "loader/cli/target/interpreter.h"
#include "loader/cli/target/scan.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

os::Path interpreter_in(const os::Path& prefix) {
  for (const char* name : {"bin/python3", "bin/python", "Scripts\\python.exe", "python.exe"}) {
    if (os::is_plain_file(prefix / name)) return prefix / name;
  }
  return {};
}

os::Path prefix_around(const os::Path& interpreter) {
  std::error_code error;
  const os::Path real = canonical(interpreter, error);
  for (const os::Path& prefix : {interpreter.parent_path().parent_path(), interpreter.parent_path(),
                                 real.parent_path().parent_path()}) {
    // A launcher, such as pyenv's, lies in no Python's folder.
    if (!python_version(prefix).empty()) return canonical(prefix);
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

void scan_environment(Target& target, Reading reading, const os::Path& project) {
  std::vector<os::Path> package_folders;
  for (const os::Path& folder : target.python.package_folders) {
    if (is_there(folder)) package_folders.push_back(canonical(folder));
  }
  Scanner scanner(target, reading);
  for (const auto* folders : {&package_folders, &target.python.added_folders}) {
    for (const os::Path& folder : *folders) scanner.add_frameworks(folder);
  }
  for (const os::Path& folder : package_folders) scanner.add_packages(folder);
  if (is_there(target.path / "conda-meta")) scanner.add_folder(target.path);
  for (const os::Path& folder : target.python.added_folders) scanner.add_project(folder);
  if (!project.empty()) scanner.add_project(project);
  scanner.finish();
}

}  // namespace

std::string python_version(const os::Path& prefix) {
  if (os::is_windows) {
    // A frozen application has the DLL too.
    if (!is_there(prefix / "Lib" / "site-packages") && !is_there(prefix / "python.exe")) return {};
    for (const os::Path& dll : entries_of(prefix, "python3")) {
      const int minor = leading_number(to_text(dll.filename()).substr(7));
      if (minor != 0) return "3." + std::to_string(minor);
    }
    return is_there(prefix / "Lib" / "site-packages") ? "3.0" : "";
  }
  // conda keeps a link python3.1 to python3.10, so the newest.
  const std::vector<os::Path> folders = numbered_folders(prefix / "lib", "python");
  if (folders.empty()) return {};
  const std::string name = to_text(folders.front().filename());
  return name.substr(6) + (name.ends_with('t') ? " free-threading" : "");
}

Target python_target(const os::Path& prefix, const os::Path& interpreter) {
  Target target;
  target.kind = Target::Kind::python;
  target.path = prefix;
  target.interpreter = interpreter.empty() ? interpreter_in(prefix) : interpreter;
  target.python =
      loader::python_in(prefix / (os::is_windows ? "Scripts" : "bin"), python_version(prefix));
  return target;
}

std::optional<Target> read_environment(const os::Path& path, Reading reading,
                                       const os::Path& project) {
  const bool is_folder = is_directory(path);
  if (is_folder && python_version(path).empty()) return std::nullopt;
  os::Path prefix = is_folder ? canonical(path) : prefix_around(path);
  os::Path interpreter = is_folder ? interpreter_in(prefix) : path;
  std::string why_not = "it is missing";
  std::optional<PythonAnswer> answer;
  if (reading == Reading::asking && !interpreter.empty()) {
    answer = ask_interpreter(interpreter, why_not);
  }
  if (answer && !is_folder && is_there(answer->prefix)) {
    prefix = canonical(answer->prefix);
    interpreter = answer->program;
  }
  if (prefix.empty()) return std::nullopt;

  Target target = python_target(prefix, interpreter);
  if (answer) take_answer(*answer, target);
  if (!answer && reading == Reading::asking) {
    target.unread.push_back(
        {prefix, "its Python could not be asked for its paths (" + why_not + ')'});
  }
  scan_environment(target, reading, project);
  return target;
}

std::optional<os::Path> active_environment() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const os::Path prefix = to_path(os::environment(variable).value_or(""));
    if (!prefix.empty() && !python_version(prefix).empty()) return prefix;
  }
  return std::nullopt;
}

std::vector<os::Path> environments_in(const os::Path& folder) {
  std::vector<os::Path> found = entries_of(folder);
  std::erase_if(found,
                [](auto& each) { return !is_environment(each) || python_version(each).empty(); });
  std::stable_partition(found.begin(), found.end(), [](auto& each) {
    return each.filename() == ".venv" || each.filename() == "venv";
  });
  return found;
}

}  // namespace cudnnshim::cli
