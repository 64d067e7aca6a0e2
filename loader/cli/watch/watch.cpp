// In each process of `cudnnshim run`, where there is no auditor. It loads the shim at the start,
// and says at exit when cuDNN was used without it.
#include <algorithm>
#include <cstdio>

#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/command.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

bool has_been_called(const os::LoadedLibrary& library) {
  const os::Module module = os::loaded(library.file);
  const os::Code ask =
      module.handle != nullptr ? os::symbol(module, "cudnnshimWasCalled") : nullptr;
  return ask != nullptr && reinterpret_cast<int (*)()>(ask)() != 0;
}

// A preload was for the program that links cuDNN. In its children it would answer other libraries.
void keep_preload_from_children() {
  const std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  std::vector<std::string> preloads = split_list(os::environment("LD_PRELOAD").value_or(""), ':');
  const auto has_arrived = [&](const std::string& preload) {
    const int level = level_of_front(to_path(preload));
    const auto is_front = [&](auto& name) { return level_of_front(to_path(name)) == level; };
    const auto links_it = [&](auto& library) {
      return std::ranges::any_of(library.needed, is_front);
    };
    return level != 0 && to_path(preload) == drop_in(os::own_folder(), level) &&
           std::ranges::any_of(loaded, links_it);
  };
  if (std::erase_if(preloads, has_arrived) != 0)
    os::set_variable("LD_PRELOAD", joined(preloads, ":"));
}

// As activate() does: what is loaded is given to all who ask for its name, and to no others.
[[gnu::constructor]] void load_fronts() try {
  const std::vector<std::string> names =
      split_list(os::environment("CUDNNSHIM_RUN_LOADS").value_or(""), ':');
  if (!names.empty()) keep_preload_from_children();
  for (const std::string& name : names) {
    if (os::loaded(to_path(name)).handle != nullptr) continue;
    os::load_as(name, drop_in(os::own_folder(), level_of_front(to_path(name))));
  }
} catch (const std::exception&) {
  return;  // The system decides, and the exit tells of a bypass.
}

[[gnu::destructor]] void tell_of_bypass() try {
  std::vector<os::LoadedLibrary> cudnn = os::loaded_libraries();
  std::erase_if(cudnn, [](const os::LoadedLibrary& library) {
    return !LibraryName(to_path(library.name)).stem.starts_with("cudnn");
  });
  if (std::ranges::any_of(cudnn, has_been_called)) return;
  for (const os::LoadedLibrary& library : cudnn) {
    // A front loads the base only when it is called.
    const int major = LibraryName(to_path(library.name)).major;
    if (backends_for(major).empty() || library.name != base_name(major) ||
        is_loaded_shim(library)) {
      continue;
    }
    // A client that links the parts loads them too, and may not have called at all.
    const auto is_front = [&](const os::LoadedLibrary& each) {
      return level_of_front(to_path(each.name)) == major;
    };
    const auto is_real_front = [&](auto& each) { return is_front(each) && !is_loaded_shim(each); };
    if (std::ranges::any_of(cudnn, is_front) && std::ranges::none_of(cudnn, is_real_front))
      continue;
    std::fprintf(
        stderr,
        "[cudnnshim] warning: the program loaded %s and bypassed cudnnshim. Try --level %d, "
        "or `cudnnshim install`.\n",
        library.file.c_str(), major);
    return;
  }
} catch (const std::exception&) {
  return;  // Out of memory, and the exit must go on.
}

}  // namespace
}  // namespace cudnnshim::loader
