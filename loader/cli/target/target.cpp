#include "loader/cli/target/target.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/interpreter.h"
#include "loader/cli/target/project.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/bounded_file.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using loader::is_python;

// On Windows pip makes a script into a program: a launcher, a #! line, and a zip file.
std::vector<std::string> line_in_launcher(const os::Path& file) {
  constexpr uintmax_t largest = 1 << 20;
  std::error_code error;
  const std::string text = file_size(file, error) <= largest ? text_of(file) : "";
  const size_t end = text.rfind("\nPK\3\4");
  const size_t start = end != std::string::npos ? text.rfind("#!", end) : end;
  if (start == std::string::npos) return {};
  return {std::string(unwrapped(std::string_view(text).substr(start + 2, end - start - 2)))};
}

// The program that a script names, and its options.
std::vector<std::string> interpreter_line(const os::Path& file) {
  std::array<char, 4096> first{};
  std::array<char, 4096> second{};
  std::ifstream(file).getline(first.data(), first.size()).getline(second.data(), second.size());
  if (std::string_view(first.data()).starts_with("MZ")) return line_in_launcher(file);
  if (!std::string_view(first.data()).starts_with("#!")) return {};
  // So pip and uv start a Python whose path is long or has spaces, or that may be moved.
  constexpr std::string_view start = "'''exec' ";
  std::string_view named = second.data();
  if (!named.starts_with(start)) return split_list(&first[2], ' ');
  named = named.substr(start.size(), named.rfind(R"( "$0" "$@")") - start.size());
  if (named.find("$(dirname") == std::string_view::npos) return {std::string(unwrapped(named))};
  return {to_text(canonical(file).parent_path() / unwrapped(named.substr(named.rfind('/') + 1)))};
}

os::Path python_on_path() {
  for (const std::string& name :
       split_list(os::by_system("python3 python", "python python3 py"), ' ')) {
    if (const auto program = program_on_path(name)) return *program;
  }
  return {};
}

// What someone would run a script with who types `python`.
os::Path python_for(const os::Path& script) {
  if (const auto active = active_environment()) return *active;
  for (os::Path folder = script.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_open_to_strangers(folder)) break;
    // Further up, as in a home folder, an environment may be any project's.
    const bool is_near =
        script.parent_path() == folder || script.parent_path().parent_path() == folder;
    for (const os::Path& each : environments_in(folder)) {
      if (is_near || each.filename() == ".venv") return each;
    }
  }
  return python_on_path();
}

// The Python that a file stands for, or nothing.
os::Path python_of(const os::Path& file, Reading reading, std::vector<std::string>& options) {
  if (is_python_launcher(file) || is_python(file)) return file;
  const std::vector<std::string> words = interpreter_line(file);
  const bool is_looked_up = words.size() > 1 && words[0].ends_with("/env");
  const auto name = is_looked_up ? std::find_if(words.begin() + 1, words.end(),
                                                [](auto& word) {
                                                  return !word.starts_with('-') &&
                                                         word.find('=') == std::string::npos;
                                                })
                                 : words.begin();
  if (name != words.end()) options.assign(name + 1, words.end());
  if (!words.empty() && !is_looked_up && os::is_plain_file(to_path(*name)))
    return is_python(to_path(*name)) ? to_path(*name) : os::Path();
  if (file.extension() == ".py" && reading != Reading::quick) return python_for(file);
  const os::Path found =
      is_looked_up && name != words.end() ? program_on_path(to_path(*name)).value_or("") : "";
  return is_python(found) ? found : os::Path();
}

// Whether the environment alone would be another target.
bool has_more_in(const Target& target, const os::Path& project) {
  const auto is_its_own = [&](const os::Path& file) {
    return is_inside(file, project) && !is_inside(file, target.path);
  };
  return std::ranges::any_of(target.clients,
                             [&](auto& each) { return is_its_own(each.library.file); }) ||
         std::ranges::any_of(target.binaries, [&](auto& each) {
           return loader::is_nvidias(each.first) && is_its_own(each.second.file);
         });
}

Target application_in(const os::Path& folder, Reading reading) {
  Target target;
  target.kind = Target::Kind::application;
  target.path = canonical(folder);
  Scanner scanner(target, reading);
  const os::Path frozen = loader::frozen_folder_in(target.path);
  scanner.add_frameworks(frozen.empty() ? target.path : frozen);
  scanner.add_folder(target.path);
  scanner.finish();
  if (target.clients.empty()) target.kind = Target::Kind::cudnn;
  return target;
}

Target file_target(const os::Path& file, Reading reading) {
  if (!os::is_plain_file(file)) {
    throw UsageError(to_text(file) + " is a pipe, socket or device, not a file");
  }
  std::vector<std::string> options;
  os::Path python = python_of(file, reading, options);
  const bool is_the_python = python == file;
  if (is_python_launcher(python)) {
    const std::string launcher = to_text(python);
    python = reading != Reading::thorough ? python_behind(python) : os::Path();
    if (python.empty()) {
      throw UsageError(launcher + " only starts another Python, and " +
                       (reading != Reading::thorough ? "did not find one" : "was not asked which") +
                       ": name a python.exe or an environment's folder");
    }
  }
  if (!python.empty()) {
    const bool is_script = file.extension() == ".py";
    // Python imports from a script's folder, which is a project's unless it is everyone's.
    const os::Path folder = is_script ? canonical(file).parent_path() : os::Path();
    const bool has_project = is_script && reading != Reading::quick &&
                             !is_open_to_strangers(folder) && !is_inside(with_home("~"), folder);
    if (auto target = read_environment(python, reading, has_project ? folder : os::Path(),
                                       loader::PythonOptions::in(options))) {
      if (is_script || !is_the_python) target->script = file;
      if (has_project && has_more_in(*target, folder)) target->project = file;
      return std::move(*target);
    }
  }
  Target target;
  target.path = file;
  target.kind =
      loader::level_of_front(file.filename()) != 0 ? Target::Kind::cudnn : Target::Kind::binary;
  try {
    if (target.kind == Target::Kind::binary) target.clients = loader::clients_behind(file);
  } catch (const loader::BadFile& problem) {
    throw UsageError(to_text(file) + " is not a program, library or Python script: " +
                     problem.what() + ". To see what it loads, run `cudnnshim doctor -- COMMAND`");
  }
  return target;
}

}  // namespace

const loader::Framework* Target::framework_of(const os::Path& file) const {
  const auto owner = std::ranges::find_if(frameworks, [&](auto& each) { return each.owns(file); });
  return owner != frameworks.end() ? &*owner : nullptr;
}

os::Path resolve(const std::string& typed) {
  for (const std::string_view text : {std::string_view(typed), unwrapped(typed)}) {
    for (const os::Path& path : {to_path(text), with_home(to_path(text))}) {
      if (!text.empty() && (is_there(path) || os::is_plain_file(path))) {
        return absolute(path).lexically_normal();
      }
    }
  }
  if (const auto program = os::program_for(to_path(typed))) return program->lexically_normal();
  if (!os::has_rpaths && (typed == "python" || typed == "python3")) {
    // python.org's installer makes no python3, and by default puts only `py` on PATH.
    if (os::Path python = python_on_path(); !python.empty()) return python;
    throw UsageError("there is no Python on PATH. The " + typed +
                     ".exe that comes with Windows only opens the Microsoft Store. Name a "
                     "python.exe or an environment's folder");
  }
  throw UsageError("there is no file or folder " + typed);
}

Target read_target(const os::Path& path, Reading reading) {
  // Its program only starts the Python that lies beside it.
  if (os::is_executable(path) && !loader::frozen_folder_in(path.parent_path()).empty())
    return application_in(path.parent_path(), reading);
  if (os::is_plain_file(path) || !is_directory(path)) return file_target(path, reading);
  if (auto target = read_environment(path, reading)) return std::move(*target);
  return application_in(path, reading);
}

namespace {

Target target_at(const std::string& typed, Reading reading) {
  if (typed.empty()) {
    const auto usual = usual_environment(reading);
    Target target = usual ? read_target(*usual, reading) : Target{};
    // With no client there, the question is about the machine.
    if (target.clients.empty() && target.frameworks.empty() && target.cpu_builds.empty())
      target.kind = Target::Kind::none;
    return target;
  }
  const os::Path path = resolve(typed);
  const std::vector<os::Path> inside = environments_of(path, reading);
  if (inside.empty() || !os::python_minor_in(path).empty()) return read_target(path, reading);
  Target target = read_environment(inside[0], reading, canonical(path)).value();
  if (has_more_in(target, canonical(path))) target.project = path;
  for (const os::Path& other : std::span(inside).subspan(1)) {
    if (is_same(other, inside[0])) continue;
    target.unread.push_back({other, "it is another environment. Run `cudnnshim doctor` on it too"});
  }
  return target;
}

}  // namespace

Target find_target(const std::string& typed, Reading reading) {
  Target target = target_at(typed, reading);
  if (!target.interpreter.empty())
    target.manager = manager_of(target.path, typed.empty() ? "" : resolve(typed), reading);
  return target;
}

}  // namespace cudnnshim::cli
