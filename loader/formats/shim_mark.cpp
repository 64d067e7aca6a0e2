#include "loader/formats/shim_mark.h"

namespace cudnnshim::loader {
namespace {

constexpr const char* shim_mark = "cudnnshimGetLevel";

}  // namespace

bool is_shim(LibraryFile& library) { return library->exported(shim_mark).has_value(); }

bool is_shim_file(const os::Path& file) {
  const auto library = LibraryFile::try_open(file);
  return library && is_shim(*library);
}

bool is_loaded_shim(const os::LoadedLibrary& library) {
  const os::Module module = os::loaded(library.file);
  return module.handle != nullptr && os::symbol(module, shim_mark) != nullptr;
}

}  // namespace cudnnshim::loader
