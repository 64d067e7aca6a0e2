// cudnnshim.activate(). Once a library is loaded, the system gives it to everyone who asks for its
// name, whatever their RPATH says. So it is enough to load the drop-ins first.
#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <set>
#include <stdexcept>

#include "loader/client/host.h"
#include "loader/client/newer_functions.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"
#include "loader/survey/supplier.h"

namespace cudnnshim::loader {
namespace {

// The hashed names of the fronts that wheels bundle, in the folders that auditwheel makes.
std::set<std::string> bundled_fronts(const Python& python) {
  std::set<std::string> found;
  for (const os::Path& packages : python.package_folders) {
    for (const os::Path& entry : entries_of(packages)) {
      const os::Path folder = entry.extension() == ".libs" ? entry : entry / ".libs";
      for (const os::Path& file : entries_of(folder, "libcudnn-")) {
        found.insert(to_text(file.filename()));
      }
    }
  }
  return found;
}

// The shim gets each name too. Made global instead, it would also answer the calls of a library
// that was built for another major, or that has a cuDNN linked in.
void answer_to(const std::set<std::string>& hashed_names, int level, const os::Path& shim) {
  for (const std::string& name : hashed_names) {
    if (level_of_front(to_path(name)) == level) os::load_as(name, shim);
  }
}

std::vector<int> levels_meant(std::string_view typed) {
  if (typed.empty()) return {levels.begin(), levels.end()};
  for (const int level : levels) {
    if (unwrapped(typed) == std::to_string(level)) return {level};
  }
  throw std::runtime_error("level must be a cuDNN major version from " +
                           std::to_string(levels.front()) + " to " + std::to_string(levels.back()) +
                           ", not " + std::string(typed));
}

// What it needs comes first, wherever the client would have found that.
// NOLINTNEXTLINE(misc-no-recursion): each file is loaded once.
void load_with_needs(const Lookup& library, const Resolution& process, std::set<os::Path>& done) {
  if (!done.insert(library.file).second) return;
  for (const Lookup& each : process.lookups) {
    const Module* module =
        each.is_found() && each.asker == library.file ? process.module_of(each.file) : nullptr;
    if (module != nullptr && module->facts != nullptr && !module->is_the_systems)
      load_with_needs(each, process, done);
  }
  // What fails to load here fails again for Python, which then says why.
  os::load_as(library.name, library.file);
}

// The process, as it is before each library that Python loads. Python's lock is held meanwhile.
class Activated {
 public:
  void start(Python python) {
    supplier_.root = os::own_folder();
    supplier_.python = std::move(python);
    frameworks_.clear();
    path_ = os::search_path(os::loaded_libraries().front().file);
  }

  void serve(int level) { supplier_.levels.insert(level); }

  void before_loading(const os::Path& asked) {
    supplier_.loaded = os::loaded_libraries();
    const Disk files;
    Process process{
        .path = path_, .loaded = supplier_.loaded, .dll_folders = std::vector<os::Path>{}};
    const os::Path file = asked.has_parent_path()
                              ? absolute(asked).lexically_normal()
                              : find_on(path_, to_text(asked), files).value_or("");
    if (!asked.has_parent_path())
      process.requests.push_back({{to_text(asked)}, supplier_.loaded.front().file});
    if (!file.empty() && os::loaded(asked).handle == nullptr) add_client(file, process, files);
    std::vector<Supply> supplies = supplier_.supplies_for(process, files);
    std::erase_if(supplies, [](const Supply& each) {
      return !each.gives() || os::is_in_dll_folders(each.request.name);
    });
    const Resolution resolution = resolve(process, files);
    for (const Lookup& each : resolution.lookups) {
      const int level = LibraryName(to_path(each.name)).stem != "cudnn" && each.is_linked
                            ? level_of_front(to_path(each.name))
                            : 0;
      const Module* shim =
          supplier_.levels.contains(level) ? resolution.loaded_as(front_name(level)) : nullptr;
      if (shim != nullptr) answer_to({each.name}, level, shim->file);
    }
    std::set<os::Path> done;
    for (const Supply& each : supplies)
      load_with_needs({.name = each.request.name, .file = each.file}, resolution, done);
  }

 private:
  // A framework's strings also name what it can do without, so the table says what it opens.
  void add_client(const os::Path& file, Process& process, const Files& files) {
    process.entries.push_back(file);
    const os::Path packages = package_folder_of(file);
    const auto [known, is_new] = frameworks_.try_emplace(packages);
    if (is_new && !packages.empty()) {
      known->second = frameworks_in(packages);
      const std::array about_to_load{os::LoadedLibrary{file, {}, {}}};
      add_folders_in_use(about_to_load, supplier_.python);
    }
    // A bundled front that is opened by its path is called as it is, and asks for each part.
    if (const int level = level_of_front(file); level != 0 && LibraryName(file).stem != "cudnn") {
      for (const std::string_view part : required_parts(level))
        process.requests.push_back({{part_name(part, level)}, {}});
    }
    const auto framework =
        std::ranges::find_if(known->second, [&](const Framework& each) { return each.owns(file); });
    if (framework == known->second.end()) {
      for (const Module& module : resolve(process, files).modules) {
        if (module.facts != nullptr && !module.is_the_systems) add_opened_by(module.file, process);
      }
    } else if (seen_frameworks_.insert(framework->folders.front()).second) {
      process.entries.push_back(framework->main_library);
      if (framework->shows_names) add_opened_by(framework->main_library, process);
      for (const Names& names : framework->opens)
        process.requests.push_back({names, framework->main_library});
    }
  }

  static void add_opened_by(const os::Path& file, Process& process) {
    LibraryFile library(file);
    for (const Names& names : read_needs(file, library, true).opens)
      process.requests.push_back({names, file});
  }

  Supplier supplier_{{Policy::Purpose::run}, {}};
  os::Places path_;
  std::map<os::Path, std::vector<Framework>> frameworks_;  // By their site-packages.
  std::set<os::Path> seen_frameworks_;
};

// Never destroyed, since Python may load a library while the process ends.
Activated& activated() {
  static Activated& one = *new Activated;
  return one;
}

// Returns a warning, or nothing.
std::string activate(std::string_view typed) {
  const std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const Python python = running_python(loaded);
  const std::set<std::string> bundled = bundled_fronts(python);
  activated().start(python);
  std::string warning;
  for (const int level : levels_meant(typed)) {
    const auto first = std::ranges::find(loaded, level, [](const os::LoadedLibrary& library) {
      return level_of_front(to_path(library.name));
    });
    const bool has_shim = first != loaded.end() && is_loaded_shim(*first);
    if (first != loaded.end() && !has_shim) {
      warning = to_text(first->file) +
                " is loaded already, so the packages that use it bypass cudnnshim. Call "
                "cudnnshim.activate() before importing them";
      continue;
    }
    if (level == levels.back() && typed.empty() && !has_shim) {
      const NewerFunction newer = newer_function_in(Host::of_this_process(level).places());
      if (newer.use != NewerFunction::Use::none) {
        warning = newer.text() +
                  ", so packages that were built for it run without cudnnshim. Upgrade cudnnshim, "
                  "or call cudnnshim.activate(" +
                  std::to_string(level) + ") if they do not use that function";
        continue;
      }
    }
    const os::Path file = has_shim ? first->file : drop_in(os::own_folder(), level);
    const os::Module module = os::load(file);
    if (module.handle == nullptr) {
      throw std::runtime_error("cannot load " + to_text(file) + ": " + module.error);
    }
    answer_to(bundled, level, file);
    activated().serve(level);
  }
  return warning;
}

}  // namespace
}  // namespace cudnnshim::loader

// Returns 1 and a warning, which may be empty, or 0 and the reason.
extern "C" [[gnu::visibility("default")]] int cudnnshimActivate(const char* level, char* message,
                                                                int size) {
  try {
    std::snprintf(message, size, "%s", cudnnshim::loader::activate(level).c_str());
    return 1;
  } catch (const std::exception& error) {
    std::snprintf(message, size, "%s", error.what());
    return 0;
  }
}

// Loads what that extension or library would lack. The name is UTF-8.
extern "C" [[gnu::visibility("default")]] void cudnnshimBeforeLoading(const char* name) try {
  cudnnshim::loader::activated().before_loading(cudnnshim::to_path(name));
} catch (const std::exception&) {
  return;  // The system decides, as it would without us.
}
