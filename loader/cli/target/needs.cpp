#include "loader/cli/target/needs.h"

#include <algorithm>
#include <deque>

#include "loader/cli/install/start_up_file.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/places/remembered.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

using loader::name_key;

class NeedsReader {
 public:
  explicit NeedsReader(const Target& target) : target_(target) {
    common_.path = loader::path_of_any_program({});
    std::string list = os::is_windows ? "" : os::environment("LD_PRELOAD").value_or("");
    std::ranges::replace(list, ' ', ':');
    for (const std::string& name : split_list(list, ':')) {
      const auto file = to_path(name).has_parent_path() ? from_start(to_path(name))
                                                        : loader::find_on(common_.path, name);
      if (file) common_.loaded_first.push_back(*file);
    }
  }

  [[nodiscard]] ClientNeeds read(size_t index) const {
    const Client& client = target_.clients[index];
    ClientNeeds needs{&client, target_.framework_of(client.library.file)};
    for (const Binary& entry : entries_to(needs)) {
      needs.start = target_.watched.empty() ? common_ : target_.watched[index];
      start_with(entry, needs);
      if (loader::ImaginedProcess(needs.start).module_of(client.library.file) != nullptr) break;
    }
    if (!needs.is_in_program) add_other_packages(needs.start);
    const std::string front = name_key(loader::front_name(client.level));
    const auto seen = needs.start.answers.find(front);
    needs.has_shim_preloaded =
        !os::is_windows &&
        (seen != needs.start.answers.end()
             ? loader::is_shim_file(seen->second)
             : std::ranges::any_of(common_.loaded_first, [&](const os::Path& file) {
                 return file.filename() == front && loader::is_shim_file(file);
               }));
    return needs;
  }

 private:
  // The files that may bring the client with them, programs first. The last is the client itself.
  [[nodiscard]] std::vector<Binary> entries_to(const ClientNeeds& needs) const {
    const auto as_binary = [](const os::Path& file) {
      const auto library = loader::LibraryFile::try_open(file);
      return Binary{file, library && (*library)->is_program};
    };
    const os::LoadedLibrary& own = needs.client->library;
    if (target_.kind == Target::Kind::binary) {
      return {as_binary(os::is_windows ? target_.path : canonical(target_.path))};
    }
    constexpr size_t most_entries = 8;
    constexpr size_t most_steps = 256;
    std::vector<Binary> entries;
    std::set<os::Path> seen{own.file};
    for (std::deque<std::string> names{to_text(own.file.filename()), own.name};
         !names.empty() && seen.size() < most_steps; names.pop_front()) {
      for (auto [linker, end] = target_.linkers.equal_range(name_key(names.front()));
           linker != end && seen.size() < most_steps; ++linker) {
        const os::Path& file = linker->second.file;
        const bool is_foreign = needs.framework != nullptr && !needs.framework->owns(file);
        if (is_foreign || !seen.insert(file).second) continue;
        const std::string name = to_text(file.filename());
        // A framework's own programs are its tools and tests.
        if (linker->second.is_program && needs.framework != nullptr) continue;
        if (target_.linkers.contains(name_key(name))) {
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

  void start_with(const Binary& entry, ClientNeeds& needs) const {
    loader::Start& start = needs.start;
    const bool is_watched = !target_.watched.empty();
    start.entry = entry.file;
    needs.is_in_program = entry.is_program;
    needs.is_in_python = is_watched
                             ? lower_case(to_text(start.program.filename())).starts_with("python")
                             : target_.kind == Target::Kind::python && !entry.is_program;
    if (!is_watched) {
      start.program = entry.is_program     ? entry.file
                      : needs.is_in_python ? python_program()
                                           : program_near(entry.file);
    }
    if (needs.is_in_python) start_python(needs);
    if (needs.framework != nullptr) add_framework(*needs.framework, start);
  }

  // On Windows a venv's python.exe only starts the real one.
  [[nodiscard]] os::Path python_program() const {
    std::error_code error;
    if (!os::is_windows) return canonical(target_.interpreter, error);
    for (const std::string& line : split_list(text_of(target_.path / "pyvenv.cfg"), '\n')) {
      if (!line.starts_with("home")) continue;
      return to_path(unwrapped(line.substr(line.find('=') + 1))) / "python.exe";
    }
    return target_.interpreter;
  }

  // Windows looks beside the program that loads a plug-in.
  [[nodiscard]] os::Path program_near(const os::Path& plug_in) const {
    for (os::Path folder = plug_in.parent_path(); os::is_windows && is_inside(folder, target_.path);
         folder = folder.parent_path()) {
      for (const os::Path& file : entries_of(folder)) {
        if (os::is_executable(file)) return file;
      }
      if (!folder.has_relative_path()) break;
    }
    return {};
  }

  void start_python(ClientNeeds& needs) const {
    loader::Start& start = needs.start;
    for (const os::Path& packages : target_.python.package_folders) {
      for (const int level : levels) {
        if (!is_there(packages / start_up_name(level))) continue;
        start.loaded_first.push_back(packages / loader::front_name(level));
      }
      if (is_there(packages / preloading_name)) add_preloads(packages, needs);
    }
    std::ranges::copy(target_.loaded_at_start, std::back_inserter(start.loaded_first));

    const os::Path packages = loader::package_folder_of(start.entry);
    const os::Path package = packages / *start.entry.lexically_relative(packages).begin();
    const std::string code = packages.empty() ? "" : text_of(package / "__init__.py");
    const auto has = [&](const char* word) { return code.find(word) != std::string::npos; };
    needs.may_help_itself =
        needs.framework == nullptr && target_.watched.empty() &&
        (has("CDLL(") || has("LoadLibrary") || (os::is_windows && has("add_dll_directory")));
    if (!os::is_windows) return;
    // Frameworks load each DLL of their own by its path.
    if (needs.framework != nullptr && has("add_dll_directory")) {
      start.first_folders.push_back(needs.client->library.file.parent_path());
    }
    if (lower_case(to_text(start.entry.extension())) != ".pyd") return;
    start.dll_folders = target_.dll_folders;
    start.dll_folders->push_back(os::Path(package) += ".libs");
    if (is_there(target_.path / "conda-meta")) {
      start.dll_folders->push_back(target_.path / "Library" / "bin");
    }
  }

  static void add_preloads(const os::Path& packages, ClientNeeds& needs) {
    loader::Start& start = needs.start;
    for (const auto& [herald, file, is_spare] : loader::Remembered::in(packages).preloads) {
      if (!is_inside(start.entry, herald)) continue;
      is_spare ? start.last_folders.push_back(file.parent_path())
               : start.loaded_first.push_back(file);
    }
  }

  void add_framework(const loader::Framework& framework, loader::Start& start) const {
    std::ranges::copy(framework.other_folders, std::back_inserter(start.last_folders));
    if (!framework.preloads_wheels) return;
    const loader::SearchOrder order({}, {}, target_.python);
    std::ranges::copy(wheel_folders(order), std::back_inserter(start.first_folders));
  }

  // An extension of a framework is imported after it, and so needs no path to its libraries.
  void add_other_packages(loader::Start& start) const {
    const std::vector<loader::Gap> gaps = loader::ImaginedProcess(start).gaps;
    std::set<const loader::Framework*> frameworks;
    std::vector<os::Path> files;
    for (const loader::Gap& gap : gaps) {
      const auto other = target_.binaries.find(name_key(gap.name));
      if (other == target_.binaries.end() || loader::is_nvidias(gap.name) ||
          loader::is_companion(gap.name) || gap.name == loader::driver_name) {
        continue;
      }
      files.push_back(other->second.file);
      frameworks.insert(target_.framework_of(other->second.file));
    }
    frameworks.erase(nullptr);
    for (const loader::Framework* framework : frameworks) {
      add_framework(*framework, start);
      if (!framework->main_library.empty()) start.loaded_first.push_back(framework->main_library);
    }
    for (const os::Path& file : files) {
      start.loaded_first.push_back(file);
      if (os::is_windows) start.first_folders.push_back(file.parent_path());
    }
  }

  const Target& target_;
  loader::Start common_;
};

}  // namespace

int ClientNeeds::cuda_major() const {
  const int built = framework != nullptr ? leading_number(framework->cuda) : 0;
  return built != 0 ? built : client->cuda_major();
}

std::vector<ClientNeeds> needs_of(const Target& target) {
  const NeedsReader reader(target);
  std::vector<ClientNeeds> all;
  for (size_t i = 0; i < target.clients.size(); ++i) all.push_back(reader.read(i));
  return all;
}

}  // namespace cudnnshim::cli
