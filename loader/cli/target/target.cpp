#include "loader/cli/target/target.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "loader/cli/target/environment.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/bounded_file.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

bool is_named_python(const os::Path& file) {
  return lower_case(to_text(file.filename())).starts_with("python") && file.extension() != ".py" &&
         file.extension() != ".dll";
}

// The words of a script's first line.
std::vector<std::string> interpreter_line(const os::Path& file) {
  std::array<char, 256> line{};
  std::ifstream(file).getline(line.data(), line.size());
  if (!std::string_view(line.data()).starts_with("#!")) return {};
  return split_list(&line[2], ' ');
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
  return program_on_path("python3").value_or(program_on_path("python").value_or(""));
}

// The Python that a file stands for, or nothing.
os::Path python_of(const os::Path& file, Reading reading) {
  if (is_named_python(file)) return file;
  const std::vector<std::string> words = interpreter_line(file);
  const bool is_looked_up = words.size() > 1 && words[0].ends_with("/env");
  if (!words.empty() && !is_looked_up && is_there(to_path(words[0]))) {
    return is_named_python(to_path(words[0])) ? to_path(words[0]) : os::Path();
  }
  if (file.extension() == ".py" && reading != Reading::quick) return python_for(file);
  return is_looked_up && is_named_python(to_path(words.back()))
             ? program_on_path(to_path(words.back())).value_or("")
             : os::Path();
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

Target file_target(const os::Path& file, Reading reading) {
  if (!os::is_plain_file(file)) {
    throw UsageError(to_text(file) + " is a pipe, socket or device, and no file");
  }
  if (const os::Path python = python_of(file, reading); !python.empty()) {
    const bool is_script = file.extension() == ".py";
    // Python imports from a script's folder, which is a project's unless it is everyone's.
    const os::Path folder = canonical(file).parent_path();
    const bool has_project = is_script && reading != Reading::quick &&
                             !is_open_to_strangers(folder) && !is_inside(with_home("~"), folder);
    if (auto target = read_environment(python, reading, has_project ? folder : os::Path())) {
      if (is_script || python != file) target->script = file;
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
    throw UsageError(to_text(file) + " is no program, library or Python script that can be read: " +
                     problem.what() + ". To see what it loads: cudnnshim doctor -- COMMAND");
  }
  return target;
}

}  // namespace

std::set<int> Target::levels() const {
  std::set<int> found;
  for (const Client& client : clients) {
    if (client.level != 0) found.insert(client.level);
  }
  return found;
}

const loader::Framework* Target::framework_of(const os::Path& file) const {
  const auto owner = std::ranges::find_if(frameworks, [&](auto& each) { return each.owns(file); });
  return owner != frameworks.end() ? &*owner : nullptr;
}

std::optional<os::Path> program_on_path(const os::Path& name) {
  for (const os::Path& folder : split_paths(os::environment("PATH").value_or(""))) {
    for (const char* ending : {"", ".exe"}) {
      os::Path file = folder / name;
      if (os::is_plain_file(file += ending)) return absolute(file);
    }
  }
  return std::nullopt;
}

os::Path resolve(const std::string& typed) {
  for (const std::string_view text : {std::string_view(typed), unwrapped(typed)}) {
    for (const os::Path& path : {to_path(text), with_home(to_path(text))}) {
      if (!text.empty() && (is_there(path) || os::is_plain_file(path))) {
        return absolute(path).lexically_normal();
      }
    }
  }
  if (const auto program = program_on_path(to_path(typed))) return *program;
  throw UsageError("there is no file or folder " + typed);
}

Target read_target(const os::Path& path, Reading reading) {
  if (os::is_plain_file(path) || !is_directory(path)) return file_target(path, reading);
  if (auto target = read_environment(path, reading)) return std::move(*target);
  Target target;
  target.kind = Target::Kind::application;
  target.path = canonical(path);
  Scanner scanner(target, reading);
  scanner.add_frameworks(target.path);
  scanner.add_folder(target.path);
  scanner.finish();
  if (target.clients.empty()) target.kind = Target::Kind::cudnn;
  return target;
}

Target find_target(const std::string& typed, Reading reading) {
  if (typed.empty()) {
    const auto active = active_environment();
    Target target = active ? read_target(*active, reading) : Target{};
    // With no client there, the question is about the machine.
    if (target.clients.empty()) target.kind = Target::Kind::none;
    return target;
  }
  const os::Path path = resolve(typed);
  const std::vector<os::Path> inside = environments_in(path);
  if (inside.empty() || !python_version(path).empty()) return read_target(path, reading);
  Target target = read_environment(inside[0], reading, canonical(path)).value();
  if (has_more_in(target, canonical(path))) target.project = path;
  for (const os::Path& other : std::span(inside).subspan(1)) {
    if (is_same(other, inside[0])) continue;
    target.unread.push_back({other, "it is another environment, which needs a doctor of its own"});
  }
  return target;
}

}  // namespace cudnnshim::cli
