// Says at exit when a process of `cudnnshim run` has used cuDNN without going through the shim.
#include <algorithm>
#include <cstdio>

#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

bool has_been_called(const os::LoadedLibrary& library) {
  const os::Module module = os::loaded(library.file);
  const os::Code ask =
      module.handle != nullptr ? os::symbol(module, "cudnnshimWasCalled") : nullptr;
  return ask != nullptr && reinterpret_cast<int (*)()>(ask)() != 0;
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
        "[cudnnshim] warning: the program loaded %s and bypassed the shim. Try --level %d, "
        "or `cudnnshim install`.\n",
        library.file.c_str(), major);
    return;
  }
} catch (const std::exception&) {
  return;  // Out of memory, and the exit must go on.
}

}  // namespace
}  // namespace cudnnshim::loader
