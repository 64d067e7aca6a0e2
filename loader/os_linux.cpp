#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <span>

#include "loader/os.h"
#include "loader/text.h"

namespace cudnnshim::os {
namespace {

Module open(const char* name, int flags) {
  Module module{dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags), {}};
  // Reading the error also clears it, so the host never finds one of ours.
  const char* error = dlerror();
  if (module.handle == nullptr && error != nullptr) module.error = error;
  return module;
}

bool needs_cudnn(const dl_phdr_info& object) {
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return false;
  // glibc relocates the dynamic section only where it is writable.
  const auto address = [&](Elf64_Addr value) {
    return std::bit_cast<const char*>(value < object.dlpi_addr ? object.dlpi_addr + value : value);
  };
  const auto* first = std::bit_cast<const Elf64_Dyn*>(object.dlpi_addr + dynamic->p_vaddr);
  const char* strings = nullptr;
  for (const Elf64_Dyn* entry = first; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = address(entry->d_un.d_ptr);
  }
  for (const Elf64_Dyn* entry = first; strings != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const std::string_view name = strings + entry->d_un.d_val;
    if (name.starts_with("libcudnn.so") || name.starts_with("libcudnnshim.so")) return true;
  }
  return false;
}

// The first loaded object that links cuDNN, or else the program. A framework's library finds the
// cuDNN of its wheel through its own RUNPATH, which the program does not have.
Module client() {
  std::array<char, PATH_MAX> file{};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        if (!needs_cudnn(*object)) return 0;
        std::string_view(object->dlpi_name).copy(static_cast<char*>(found), PATH_MAX - 1);
        return 1;
      },
      file.data());
  const Module library = file[0] != '\0' ? open(file.data(), RTLD_NOLOAD) : Module{};
  return library.handle != nullptr ? library : open(nullptr, 0);
}

// The client's RPATH, LD_LIBRARY_PATH, its RUNPATH and the system's folders, as glibc has them.
std::vector<Place> linker_folders() {
  const Module searcher = client();
  Dl_serinfo sizes{};
  if (dlinfo(searcher.handle, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(searcher.handle, RTLD_DI_SERINFO, storage.data()) != 0) return {};

  std::vector<Place> places;
  for (const Dl_serpath& entry : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt)) {
    // An empty entry in LD_LIBRARY_PATH arrives as ".".
    if (std::string_view(entry.dls_name) != ".") places.push_back({entry.dls_name, "search path"});
  }
  return places;
}

// Every format of the cache keeps its paths as plain strings, so no header needs parsing.
std::vector<Place> cached_folders() {
  std::vector<Place> places;
  std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
  for (std::string text; std::getline(cache, text, '\0');) {
    if (text.starts_with('/') && text.find("/libcudnn.so.") != std::string::npos) {
      places.push_back({Path(text).parent_path(), "loader cache"});
    }
  }
  return places;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

int process_id() { return getpid(); }

std::FILE* open_for_append(const Path& file) { return std::fopen(file.c_str(), "ae"); }

Module load(const Path& absolute_file) { return open(absolute_file.c_str(), 0); }

Module loaded(const std::string& name) { return open(name.c_str(), RTLD_NOLOAD); }

Path path_of(const Module& module) {
  const link_map* map = nullptr;
  return dlinfo(module.handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

Code symbol(const Module& module, const char* name) {
  void* address = dlsym(module.handle, name);
  dlerror();
  return reinterpret_cast<Code>(address);
}

Path own_folder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&own_folder), &info);
  return Path(info.dli_fname).parent_path();
}

std::vector<Place> search_path() {
  std::vector<Place> places = linker_folders();
  // The system asks its cache just before its own folders, the first of which is under /lib.
  const auto system = std::ranges::find_if(
      places, [](const Place& place) { return place.path.native().starts_with("/lib"); });
  const std::vector<Place> cached = cached_folders();
  places.insert(system, cached.begin(), cached.end());
  return places;
}

std::vector<Place> usual_places() {
  std::vector<Place> places;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) {
      places.push_back({to_path(unwrapped(*root)) / "lib64", variable});
    }
  }
  places.push_back({"/usr/local/cuda/lib64", "CUDA Toolkit"});
  return places;
}

}  // namespace cudnnshim::os
