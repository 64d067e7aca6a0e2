#include "loader/cli/target/start.h"

#include <algorithm>
#include <deque>

#include "loader/cli/install/import_hook.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"

namespace cudnnshim::cli {
namespace {

using loader::Framework;
using loader::name_key;
using loader::Process;

struct StartReader {
  [[nodiscard]] Process as_in_our_shell() const {
    Process process{loader::path_of_any_program()};
    std::string list = os::has_rpaths ? os::environment("LD_PRELOAD").value_or("") : "";
    std::ranges::replace(list, ' ', ':');
    for (const std::string& name : split_list(list, ':')) {
      const auto file = to_path(name).has_parent_path() ? from_start(to_path(name))
                                                        : find_on(process.path, name, files);
      if (file) process.preloads.push_back(*file);
    }
    return process;
  }

  // The files that may bring the client with them, programs first. The last is the client itself.
  [[nodiscard]] std::vector<Binary> entries_to(const Start& start) const {
    const auto as_binary = [&](const os::Path& file) {
      return Binary{file, files.facts_of(file).headers.is_program};
    };
    if (target.kind == Target::Kind::binary) return {as_binary(target.path)};
    const os::LoadedLibrary& own = start.client->library;
    constexpr size_t most_entries = 8;
    constexpr size_t most_steps = 256;
    std::vector<Binary> entries;
    std::set<os::Path> seen{own.file};
    for (std::deque<std::string> names{to_text(own.file.filename()), own.name};
         !names.empty() && seen.size() < most_steps; names.pop_front()) {
      for (auto [linker, end] = target.linkers.equal_range(name_key(names.front()));
           linker != end && seen.size() < most_steps; ++linker) {
        const os::Path& file = linker->second.file;
        const bool is_foreign = start.framework != nullptr && !start.framework->owns(file);
        if (is_foreign || !seen.insert(file).second) continue;
        const std::string name = to_text(file.filename());
        // A framework's own programs are its tools and tests.
        if (linker->second.is_program && start.framework != nullptr) continue;
        if (target.linkers.contains(name_key(name))) {
          names.push_back(name);
        } else {
          entries.push_back(linker->second);
        }
      }
    }
    std::stable_partition(entries.begin(), entries.end(),
                          [](auto& each) { return each.is_program; });
    entries.resize(std::min(entries.size(), most_entries));
    entries.push_back(as_binary(own.file));
    return entries;
  }

  void start_with(const Binary& entry, Start& start) const {
    Process& process = start.process;
    const bool is_watched = !target.watched.empty();
    start.is_in_program = entry.is_program;
    start.is_in_python = is_watched ? loader::is_python(process.program)
                                    : target.kind == Target::Kind::python && !entry.is_program;
    if (!is_watched) {
      process.program = entry.is_program     ? entry.file
                        : start.is_in_python ? python_program()
                                             : program_near(entry.file);
    }
    if (start.framework != nullptr) add_framework(*start.framework, process);
    if (entry.file != process.program) process.entries.push_back(entry.file);
    if (start.is_in_python) start_python(start);
  }

  // Where a venv's is no link, it only starts the real one.
  [[nodiscard]] os::Path python_program() const {
    return os::has_symbolic_links ? target.interpreter
                                  : target.python.home / target.interpreter.filename();
  }

  // With no path of its own, a plug-in depends on the folder of the program that loads it.
  [[nodiscard]] os::Path program_near(const os::Path& plug_in) const {
    for (os::Path folder = plug_in.parent_path(); !os::has_rpaths && is_inside(folder, target.path);
         folder = folder.parent_path()) {
      for (const os::Path& file : entries_of(folder)) {
        if (os::is_executable(file)) return file;
      }
      if (!folder.has_relative_path()) break;
    }
    return {};
  }

  void start_python(Start& start) const {
    Process& process = start.process;
    const os::Path entry = start.entry();
    for (const os::Path& file : target.loaded_at_start) {
      if (!files.facts_of(file).is_shim || loader::package_folder_of(file) != file.parent_path())
        process.preloads.push_back(file);
    }
    const os::Path packages = loader::package_folder_of(entry);
    const os::Path package = packages / *entry.lexically_relative(packages).begin();
    const std::string code = packages.empty() ? "" : text_of(package / "__init__.py");
    const auto has = [&](const char* word) { return code.find(word) != std::string::npos; };
    const bool adds_folder = !os::has_rpaths && has("add_dll_directory");
    start.may_help_itself = start.framework == nullptr && !process.seen &&
                            (has("CDLL(") || has("LoadLibrary") || adds_folder);
    // Frameworks load each DLL of their own by its path.
    if (start.framework != nullptr && adds_folder)
      process.first_folders.push_back(start.client->library.file.parent_path());
    if (lower_case(to_text(entry.extension())) == ".pyd" && !target.python.links_through_path) {
      process.dll_folders = target.dll_folders;
      process.dll_folders->push_back(os::Path(package) += ".libs");
      if (is_there(target.path / "conda-meta"))
        process.dll_folders->push_back(os::conda_libraries_in(target.path));
    }
    for (const os::Path& folder : target.python.package_folders) {
      if (follows_earlier_repair) follow_start_up_files(folder, entry, process);
      follow_import_hook(folder, package_of(start.client->library.file, target.python), process);
    }
  }

  void add_framework(const Framework& framework, Process& process) const {
    std::ranges::copy(framework.other_folders, std::back_inserter(process.last_folders));
    if (!framework.first_library.empty())
      process.entries.insert(process.entries.begin(), framework.first_library);
    if (!framework.preloads_wheels) return;

    std::ranges::copy(
        wheel_folders(target.python),
        std::back_inserter(framework.preloads_as_last_resort ? process.last_folders
                                                             : process.first_folders));
  }

  // An extension of a framework is imported after it, and so needs no path to its libraries.
  void add_other_packages(Process& process) const {
    std::set<const Framework*> frameworks;
    std::vector<os::Path> earlier;
    for (const loader::Lookup& gap : resolve(process, files).lookups) {
      const auto other =
          gap.is_found() ? target.binaries.end() : target.binaries.find(name_key(gap.name));
      if (other == target.binaries.end() || loader::is_nvidias(gap.name) ||
          loader::is_companion(gap.name) || gap.name == loader::driver_name) {
        continue;
      }
      earlier.push_back(other->second.file);
      frameworks.insert(target.framework_of(other->second.file));
      if (!os::has_rpaths) process.first_folders.push_back(other->second.file.parent_path());
    }
    frameworks.erase(nullptr);
    process.entries.insert(process.entries.begin(), earlier.begin(), earlier.end());
    for (const Framework* framework : frameworks) {
      if (!framework->main_library.empty())
        process.entries.insert(process.entries.begin(), framework->main_library);
      add_framework(*framework, process);
    }
  }

  [[nodiscard]] const Probe* probe_with(const Start& start) const {
    // What an earlier release's start-up files load is about to go.
    const auto has_start_up_files = [&](const os::Path& folder) {
      Process alone;
      follow_start_up_files(folder, start.client->library.file, alone);
      return !alone.preloads.empty();
    };
    if (!follows_earlier_repair &&
        std::ranges::any_of(target.python.package_folders, has_start_up_files))
      return nullptr;
    if (start.framework != nullptr) return target.probe_of(*start.framework);
    std::error_code error;
    const os::Path file = weakly_canonical(start.client->library.file, error);
    for (const auto& [name, probe] : target.probes) {
      if (probe.loaded.contains(file)) return &probe;
    }
    return nullptr;
  }

  const Target& target;
  const loader::Files& files;
  bool follows_earlier_repair;
};

}  // namespace

int Start::cuda_major() const {
  const int built = framework != nullptr ? leading_number(framework->cuda) : 0;
  return built != 0 ? built : client->cuda_major();
}

Start start_of(const Target& target, size_t index, const loader::Files& files,
               bool follows_earlier_repair) {
  const StartReader reader{target, files, follows_earlier_repair};
  const Client& client = target.clients[index];
  Process common = target.watched.empty() ? reader.as_in_our_shell() : target.watched[index];
  Start start{&client, target.framework_of(client.library.file)};
  start.probe = reader.probe_with(start);
  if (start.probe != nullptr) common.seen = start.probe->seen;
  const std::vector<Binary> entries = reader.entries_to(start);
  for (const Binary& entry : entries) {
    start.process = common;
    reader.start_with(entry, start);
    if (entries.size() == 1 ||
        resolve(start.process, files).module_of(client.library.file) != nullptr)
      break;
  }
  if (!start.is_in_program) reader.add_other_packages(start.process);
  for (const loader::Names& names : client.opens)
    start.process.requests.push_back({names, client.library.file});
  const std::string front = loader::front_name(client.level);
  const auto is_shim = [&](const os::Path& file) { return files.facts_of(file).is_shim; };
  start.has_shim_preloaded =
      os::has_rpaths && (common.seen && common.seen->contains(front)
                             ? is_shim(common.seen->at(front))
                             : std::ranges::any_of(common.preloads, [&](auto& file) {
                                 return file.filename() == front && is_shim(file);
                               }));
  return start;
}

}  // namespace cudnnshim::cli
