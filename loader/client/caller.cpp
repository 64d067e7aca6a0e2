#include "loader/client/caller.h"

#include <algorithm>
#include <array>

#include "loader/client/frameworks.h"
#include "loader/formats/names.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::loader {
namespace {

// The last is for a call that an export of ours has made for its own caller.
constexpr std::array go_betweens{"ffi", "_ctypes", "_cffi_backend", "jnidispatch", "cudnn"};

// Its own folders have the level's front, and it has that name to open.
bool opens_its_own(const os::LoadedLibrary& module, int level) {
  if (LibraryName(module.file).is_cudnn()) return false;
  const std::string front = front_name(level);
  const Disk disk;
  try {
    return find_on(search_path_of(module.file, {}, disk), front, disk) &&
           !LibraryFile(module.file).first_mentioned({front}).empty();
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace

bool is_go_between(const os::Path& file) {
  // libffi-1a2b.so.8 and _ctypes.cpython-311-x86_64-linux-gnu.so
  const std::string stem = LibraryName(file).stem;
  const std::string name = stem.substr(0, stem.find_first_of(".-"));
  return std::ranges::find(go_betweens, name) != go_betweens.end();
}

const os::LoadedLibrary& caller_at(const void* address, std::span<const os::LoadedLibrary> loaded) {
  const os::Path file = address != nullptr ? os::file_at(address) : os::Path();
  const auto module = std::ranges::find(loaded, file, &os::LoadedLibrary::file);
  return module != loaded.end() && !is_go_between(file) ? *module : loaded.front();
}

const os::LoadedLibrary& first_to_ask(int level, const os::LoadedLibrary& caller,
                                      std::span<const os::LoadedLibrary> loaded) {
  for (const os::LoadedLibrary& module : loaded) {
    if (links_level(module, level)) return module;
  }
  if (&caller != &loaded.front()) return caller;
  // A library whose last act is the call leaves no return address of its own.
  for (const os::LoadedLibrary& module : loaded) {
    if (module.has_own_folders && opens_its_own(module, level)) return module;
  }
  // Nor do the stubs of a framework, which will check the version.
  for (const os::LoadedLibrary& module : loaded) {
    const auto accepted = module.has_own_folders ? accepted_by(module.file) : std::nullopt;
    if (accepted && accepted->oldest.major == level) return module;
  }
  return caller;
}

bool links_level(const os::LoadedLibrary& library, int level) {
  // An alias links it too, but for someone else.
  return !LibraryName(library.file).is_cudnn() &&
         std::ranges::count(library.needed, level, level_of_link) != 0;
}

}  // namespace cudnnshim::loader
