#include "loader/cli/target/target.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "loader/formats/bounded_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

// So that a home folder or a drive, named by mistake, is refused and not read for minutes.
constexpr int most_files = 500'000;
// A file with cuDNN inside is at least this large.
constexpr uintmax_t static_size = 100 << 20;

bool may_be_binary(const fs::directory_entry& entry) {
  const std::string name = lower_case(to_text(entry.path().filename()));
  if (os::is_windows)
    return name.ends_with(".dll") || name.ends_with(".pyd") || name.ends_with(".exe");
  std::error_code error;
  return name.find(".so") != std::string::npos ||
         (entry.status(error).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

bool is_no_clients_folder(const os::Path& folder, int depth) {
  const os::Path name = folder.filename();
  const bool is_the_shims = name == "cudnnshim" && folder.parent_path().filename() == "lib";
  // conda's base environment holds its package cache and the other environments.
  return is_the_shims || name == "__pycache__" ||
         (depth == 0 && (name == "pkgs" || name == "envs"));
}

// Links to folders are not followed: they lead out of the target, often into a package cache.
void scan(const os::Path& folder, Target& target) {
  std::error_code error;
  int count = 0;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (++count > most_files) {
      throw UsageError(to_text(folder) +
                       " has over 500,000 files: name one environment or application");
    }
    const os::Path& file = entry->path();
    const os::Path name = file.filename();
    std::error_code ignored;
    if (is_no_clients_folder(file, entry.depth())) entry.disable_recursion_pending();
    if (entry->is_directory(ignored) || to_text(name).ends_with(loader::set_aside_ending)) continue;
    if (loader::level_of_front(name) != 0) {
      target.fronts.push_back(file);
    } else if (may_be_binary(*entry)) {
      const uintmax_t size = entry->file_size(ignored);
      const bool reads_strings = target.kind == Target::Kind::application || size >= static_size;
      if (auto client = loader::read_client(file, reads_strings)) target.clients.push_back(*client);
    }
  }
}

// The "3.11" of a prefix, or nothing if it is no Python's.
std::string python_version(const os::Path& prefix) {
  if (os::is_windows) {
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

void add_frameworks(const os::Path& packages, Target& target) {
  for (loader::Framework& framework : loader::frameworks_in(packages)) {
    for (const Client& client : target.clients) {
      const bool is_its = client.level != 0 && is_inside(client.library.file, framework.folder);
      if (framework.cudnn.empty() && is_its) framework.cudnn = std::to_string(client.level);
    }
    if (framework.hidden_client) target.clients.push_back(*framework.hidden_client);
    target.frameworks.push_back(std::move(framework));
  }
}

Target python_target(const os::Path& prefix, const std::string& version) {
  Target target;
  target.kind = Target::Kind::python;
  target.path = prefix;
  target.python = loader::python_in(prefix / (os::is_windows ? "Scripts" : "bin"), version);
  std::set<os::Path> seen;
  if (is_there(prefix / "conda-meta")) {
    scan(prefix, target);
    seen.insert(canonical(prefix));
  }
  for (const os::Path& packages : target.python.package_folders) {
    if (!is_there(packages)) continue;
    const os::Path real = canonical(packages);
    if (std::ranges::none_of(seen, [&](const os::Path& done) { return is_inside(real, done); })) {
      scan(real, target);
    }
    if (seen.insert(real).second) add_frameworks(real, target);
  }
  return target;
}

// The program that a script's first line names, or the file itself.
os::Path interpreter_of(const os::Path& file) {
  std::array<char, 256> line{};
  std::ifstream(file).getline(line.data(), line.size());
  if (!std::string_view(line.data()).starts_with("#!")) return file;
  const std::vector<std::string> words = split_list(&line[2], ' ');
  if (words.size() > 1 && words[0].ends_with("/env"))
    return program_on_path(words.back()).value_or(file);
  return words.empty() ? file : to_path(words[0]);
}

Target file_target(const os::Path& file) {
  if (is_other(file)) throw UsageError(to_text(file) + " is a pipe, socket or device, and no file");
  const os::Path program = interpreter_of(file);
  if (lower_case(to_text(program.filename())).starts_with("python")) {
    std::error_code error;
    const os::Path real = canonical(program, error);
    for (const os::Path& prefix : {program.parent_path().parent_path(), program.parent_path(),
                                   real.parent_path().parent_path()}) {
      const std::string version = python_version(prefix);
      if (!version.empty()) return python_target(canonical(prefix), version);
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
                     problem.what());
  }
  return target;
}

}  // namespace

std::set<int> Target::levels() const {
  std::set<int> found;
  for (const Client& client : clients) {
    if (client.linking != Linking::statically) found.insert(client.level);
  }
  return found;
}

std::optional<os::Path> program_on_path(const os::Path& name) {
  for (const os::Path& folder : split_paths(os::environment("PATH").value_or(""))) {
    for (const char* ending : {"", ".exe"}) {
      os::Path file = folder / name;
      std::error_code error;
      if (is_regular_file(file += ending, error)) return absolute(file);
    }
  }
  return std::nullopt;
}

os::Path resolve(const std::string& typed) {
  for (const std::string_view text : {std::string_view(typed), unwrapped(typed)}) {
    for (const os::Path& path : {to_path(text), with_home(to_path(text))}) {
      if (!text.empty() && is_there(path)) return absolute(path).lexically_normal();
    }
  }
  if (const auto program = program_on_path(to_path(typed))) return *program;
  throw UsageError("there is no file or folder " + typed);
}

Target read_target(const os::Path& path) {
  if (!is_directory(path)) return file_target(path);
  const os::Path folder = canonical(path);
  const std::string version = python_version(folder);
  if (!version.empty()) return python_target(folder, version);
  Target target;
  target.kind = Target::Kind::application;
  target.path = folder;
  scan(folder, target);
  if (target.clients.empty()) target.kind = Target::Kind::cudnn;
  return target;
}

}  // namespace cudnnshim::cli
