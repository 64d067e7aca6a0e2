// cudnnshim.activate(). Once a library is loaded, the system gives it to everyone who asks for its
// name, whatever their RPATH says. So it is enough to load the drop-ins first.
#include <algorithm>
#include <cstdio>
#include <set>
#include <stdexcept>

#include "loader/client/host.h"
#include "loader/client/newer_functions.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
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

// Returns a warning, or nothing.
std::string activate(std::string_view typed) {
  const std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const std::set<int> bundled = bundled_levels(running_python(loaded));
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
