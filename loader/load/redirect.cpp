#include "loader/load/redirect.h"

#include <algorithm>
#include <array>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

std::array<std::atomic<const Backend*>, levels.back() + 1> by_major;

const char* part_for(const Backend& backend, const std::string& name) {
  const Backend::Opened& part = backend.part(name);
  if (part.module.handle != nullptr) return part.file.c_str();

  const Installation& installation = backend.installation();
  const bool is_required = !installation.is_jit_edition &&
                           std::ranges::count(required_parts(installation.major), name) != 0;
  const auto tell = backend.hooks().on_failed_part;
  if ((is_required || is_there(to_path(part.file))) && tell != nullptr &&
      !part.is_told.exchange(true)) {
    tell({to_path(part.file), part.module.error});
  }
  // Not the file: a damaged one would crash the system's loader.
  return os::name_of_no_file;
}

// A bare name is a link for building, which is often absent, or leads to another CUDA's library.
std::string versioned(const LibraryName& library, const std::string& name, int cuda_major) {
  const bool is_bare_nvrtc = library.stem == "nvrtc" && library.is_bare();
  const std::string own = is_bare_nvrtc ? cuda_name("nvrtc", cuda_major) : "";
  return own.empty() ? name : own;
}

const char* file_for(const Backend& backend, const std::string& name) {
  const os::Path path = to_path(name);
  const LibraryName library(path);
  if (const std::string part = library.part(); !part.empty()) return part_for(backend, part);
  // WSL has only the second, and elsewhere the first may be the toolkit's stub.
  if (name == "libcuda.so") return driver_name;
  if (path.has_parent_path() || !is_companion(name)) return nullptr;

  const int cuda_major = backend.installation().gpu_code.cuda_major;
  const Backend::Opened& companion = backend.companion(versioned(library, name, cuda_major));
  if (!companion.file.empty()) return companion.file.c_str();
  const bool is_loaded = os::loaded(to_path(companion.name)).handle != nullptr;
  return is_loaded ? companion.name.c_str() : nullptr;
}

const char* redirect(const char* name, const void* caller) noexcept {
  try {
    const auto major = static_cast<size_t>(LibraryName(with_major(os::file_at(caller))).major);
    const Backend* backend = major < by_major.size() ? by_major[major].load() : nullptr;
    return backend != nullptr ? file_for(*backend, name) : nullptr;
  } catch (const std::exception&) {
    return nullptr;  // Out of memory, or a name that is not text: the system decides.
  }
}

}  // namespace

std::vector<os::Import> loading_imports() { return os::redirecting_imports(&redirect); }

void serve_own_loads(const Backend& backend, const Host& host) {
  const int major = backend.installation().major;
  by_major.at(static_cast<size_t>(major)) = &backend;
  if (is_one_file(major)) return;  // Each copy of it stands alone.
  for (const os::LoadedLibrary& library : host.loaded) {
    const LibraryName name(to_path(library.name));
    if (name.major != major || !name.is_cudnn()) continue;
    const os::Module module = os::loaded(library.file);
    if (module.handle != nullptr && !is_loaded_shim(library)) backend.take_over_imports(module);
  }
}

}  // namespace cudnnshim::loader
