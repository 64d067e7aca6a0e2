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
#include "loader/load/foresight.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::loader {
namespace {

// The levels of the fronts that wheels bundle under hashed names, in the folders that auditwheel
// makes.
std::set<int> bundled_levels(const Python& python) {
  std::set<int> found;
  for (const os::Path& packages : python.package_folders) {
    for (const os::Path& entry : entries_of(packages)) {
      const os::Path folder = entry.extension() == ".libs" ? entry : entry / ".libs";
      for (const os::Path& file : entries_of(folder, "libcudnn-")) {
        found.insert(level_of_front(file));
      }
    }
  }
  return found;
}

std::vector<int> levels_meant(std::string_view typed) {
  if (typed.empty()) return {levels.begin(), levels.end()};
  for (const int level : levels) {
    if (unwrapped(typed) == std::to_string(level)) return {level};
  }
  throw std::runtime_error("the level is a cuDNN major from " + std::to_string(levels.front()) +
                           " to " + std::to_string(levels.back()) + ", and not " +
                           std::string(typed));
}

// The process, as it is before each library that Python loads. Python's lock is held meanwhile.
class Activated {
 public:
  void start(Python python) {
    process_.root = os::own_folder();
    process_.python = std::move(python);
    frameworks_.clear();
    path_ = os::search_path(os::loaded_libraries().front().file);
  }

  void serve(int level) { process_.levels.insert(level); }

  void before_loading(const os::Path& asked) {
    process_.loaded = os::loaded_libraries();
    Foresight foresight(process_, path_);
    if (asked.has_parent_path()) {
      add_client(absolute(asked).lexically_normal(), foresight);
    } else if (!process_.has_loaded(to_text(asked))) {
      const Request request{to_text(asked), process_.loaded.front().file, path_};
      foresight.add_opened({request.name}, request.asker);
      if (const auto file = process_.systems_answer(request)) add_client(*file, foresight);
    }
    for (const os::LoadedLibrary& library : process_.loaded) {
      const int level = level_of_front(to_path(library.name));
      if (foresight.bundled_levels.contains(level) && is_loaded_shim(library)) {
        os::load_for_all(library.file);
      }
    }
    // What fails to load here fails again for Python, which then says why.
    for (const Supply& supply : foresight.supplies) {
      os::load(supply.file);
      const os::Path name = to_path(supply.request.name);
      if (os::loaded(name).handle == nullptr) os::OtherName(to_text(name), supply.file).keep();
    }
  }

 private:
  void add_client(const os::Path& file, Foresight& foresight) {
    const os::Path packages = package_folder_of(file);
    const auto [known, is_new] = frameworks_.try_emplace(packages);
    if (is_new && !packages.empty()) {
      known->second = frameworks_in(packages);
      const std::array about_to_load{os::LoadedLibrary{file, {}, {}}};
      add_folders_in_use(about_to_load, process_.python);
    }
    const auto framework =
        std::ranges::find_if(known->second, [&](const Framework& each) { return each.owns(file); });
    const bool is_frameworks = framework != known->second.end();
    // A framework's strings also name what it can do without, so the table says what it opens.
    foresight.add_file(file, !is_frameworks);
    if (!is_frameworks || !seen_frameworks_.insert(framework->folders.front()).second) return;
    foresight.add_file(framework->main_library, framework->shows_names);
    for (const Names& names : framework->opens)
      foresight.add_opened(names, framework->main_library);
  }

  Supplier process_;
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
  const std::set<int> bundled = bundled_levels(python);
  activated().start(python);
  std::string warning;
  for (const int level : levels_meant(typed)) {
    const auto first = std::ranges::find(loaded, level, [](const os::LoadedLibrary& library) {
      return level_of_front(to_path(library.name));
    });
    const bool has_shim = first != loaded.end() && is_loaded_shim(*first);
    if (first != loaded.end() && !has_shim) {
      warning = to_text(first->file) +
                " is loaded already, and its clients bypass the shim: call cudnnshim.activate() "
                "before importing them";
      continue;
    }
    if (level == levels.back() && typed.empty() && !has_shim) {
      if (const auto newer = newer_functions_in(Host::of_this_process(level).order.places)) {
        warning = newer->text() +
                  ", so programs that were built for it run without the shim: upgrade cudnnshim, "
                  "or call cudnnshim.activate(" +
                  std::to_string(level) + ") if they do not use that";
        continue;
      }
    }
    const os::Path file = has_shim ? first->file : drop_in(os::own_folder(), level);
    // A client of a hashed name is reached only by the names of its functions. That is never done
    // on a guess, since a client of another level might bind to them.
    const bool is_global = !typed.empty() || bundled.contains(level);
    const os::Module module = is_global ? os::load_for_all(file) : os::load(file);
    if (module.handle == nullptr) {
      throw std::runtime_error("cannot load " + to_text(file) + ": " + module.error);
    }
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
