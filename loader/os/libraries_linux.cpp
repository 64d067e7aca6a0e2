#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <cstring>

#include "loader/os/elf_memory_linux.h"
#include "loader/os/folders.h"
#include "loader/os/fork_safe_mutex.h"
#include "loader/os/libraries.h"

#ifdef __SANITIZE_THREAD__
extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);
#endif

namespace cudnnshim::os {
namespace {

Module open_library(const char* name, int flags) {
  Module module{dlopen(name, flags), {}};
  // Reading the error also clears it, so the host never finds one of ours.
  const char* error = dlerror();
  if (module.handle == nullptr && error != nullptr) module.error = error;
  return module;
}

LoadedLibrary described(const dl_phdr_info& object) {
  LoadedLibrary library{from_start(object.dlpi_name), {}, {}};
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  const auto segment = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (segment == segments.end()) return library;
  const DynamicSection dynamic(
      object.dlpi_addr, std::bit_cast<const Elf64_Dyn*>(object.dlpi_addr + segment->p_vaddr));
  const char* strings = dynamic.table<char>(DT_STRTAB);
  dynamic.for_each(DT_SONAME, [&](size_t name) { library.name = strings + name; });
  dynamic.for_each(DT_NEEDED, [&](size_t name) { library.needed.emplace_back(strings + name); });
  library.has_own_folders = dynamic.value(DT_RPATH) != 0 || dynamic.value(DT_RUNPATH) != 0;
  return library;
}

Path program() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error);
}

}  // namespace

Module load(const Path& absolute_file) { return open_library(absolute_file.c_str(), RTLD_NOW); }

void load_as(const std::string& name, const Path& absolute_file) {
  load(absolute_file);
  if (loaded(name).handle == nullptr) OtherName(name, absolute_file).keep();
}

Module loaded(const Path& name) {
  // For a name that it does not know, glibc opens the files of the search path, and a FIFO blocks.
  const auto has_name = [&](const LoadedLibrary& library) {
    return library.name == name.native() || library.file.filename() == name;
  };
  const bool is_bare = !name.empty() && !name.has_parent_path();
  if (is_bare && std::ranges::none_of(loaded_libraries(), has_name)) return {};
  return open_library(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

bool is_in_dll_folders(const std::string& /*name*/) { return false; }

// Before 2.35, an auditor sends each call between libraries through the dynamic linker.
bool has_cheap_auditors() { return strverscmp(gnu_get_libc_version(), "2.35") >= 0; }

Code symbol(const Module& module, const char* name) {
  void* address = dlsym(module.handle, name);
  dlerror();
  return reinterpret_cast<Code>(address);
}

Path file_at(const void* address) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
  return map->l_name[0] != '\0' ? from_start(map->l_name) : program();
}

Path own_folder() { return file_at(reinterpret_cast<void*>(&own_folder)).parent_path(); }

std::vector<LoadedLibrary> loaded_libraries() {
  std::vector<LoadedLibrary> libraries;
  // A forked child would inherit glibc's lock for the list.
  static constinit ForkSafeMutex listing;
  std::unique_lock lock(listing);
#ifdef __SANITIZE_THREAD__
  // TSan cannot see glibc's lock, and deadlocks on it when it reports a race under it. A
  // suppression does not help, because it is matched against the finished report.
  AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
#endif
  // glibc releases its lock if this throws.
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* list) {
        static_cast<decltype(&libraries)>(list)->push_back(described(*object));
        return 0;
      },
      &libraries);
#ifdef __SANITIZE_THREAD__
  AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
#endif
  lock.unlock();
  libraries.front().file = program();
  return libraries;
}

Code host_runtime_symbol(const char* name) {
  const Module runtime = loaded("libstdc++.so.6");
  return runtime.handle != nullptr ? symbol(runtime, name) : nullptr;
}

Code python_symbol(const char* name) { return symbol({RTLD_DEFAULT, {}}, name); }

}  // namespace cudnnshim::os
