#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include "loader/os/libraries.h"
#include "loader/os/pe_memory_windows.h"
#include "loader/os/queried_windows.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

Path file_of(HMODULE module) {
  return queried([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
}

const char anchor = 0;

// Windows has no link-time way to forbid unloading, and the backend holds addresses in the shim.
HMODULE pinned(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     static_cast<const wchar_t*>(address), &module);
  return module;
}

template <class Visit>
void for_each_module(Visit visit) {
  std::vector<HMODULE> modules;
  DWORD wanted = 0;
  do {
    modules.resize(wanted / sizeof(HMODULE) + 16);
    const auto size = static_cast<DWORD>(std::span(modules).size_bytes());
    if (!K32EnumProcessModules(GetCurrentProcess(), modules.data(), size, &wanted)) return;
  } while (wanted > std::span(modules).size_bytes());
  modules.resize(wanted / sizeof(HMODULE));

  for (HMODULE listed : modules) {
    // Held, so that no other thread unloads it meanwhile.
    HMODULE module = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                           reinterpret_cast<const wchar_t*>(listed), &module)) {
      visit(module);
      FreeLibrary(module);
    }
  }
  // Of two DLLs with one name, Windows gives the first, but Wine the one that was looked at last.
  GetModuleHandleW(L"kernel32.dll");
}

std::string explained(DWORD error) {
  std::string code = "error " + std::to_string(error);
  switch (error) {
    case ERROR_MOD_NOT_FOUND:
      return code + ", a DLL that it needs is missing";
    case ERROR_PROC_NOT_FOUND:
      return code + ", a DLL that it needs is from another release";
    case ERROR_BAD_EXE_FORMAT:
      return code + ", it or a DLL that it needs is not 64-bit";
    default:
      return code;
  }
}

}  // namespace

Module load(const Path& absolute_file) {
  pinned(&anchor);
  DWORD previous_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &previous_mode);  // No dialog box for a bad file.
  HMODULE handle =
      LoadLibraryExW(Path(absolute_file).make_preferred().c_str(), nullptr,
                     LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD error = GetLastError();
  SetThreadErrorMode(previous_mode, nullptr);
  return {handle, handle == nullptr ? explained(error) : ""};
}

void load_as(const std::string& /*name*/, const Path& absolute_file) { load(absolute_file); }

Module loaded(const Path& name) {
  HMODULE handle = nullptr;
  GetModuleHandleExW(0, Path(name).make_preferred().c_str(), &handle);
  return {handle, {}};
}

OtherName::OtherName(const std::string& /*name*/, const Path& /*file*/) {}

OtherName::~OtherName() = default;

bool is_in_dll_folders(const std::string& name) {
  HMODULE as_data = LoadLibraryExW(to_path(name).c_str(), nullptr,
                                   LOAD_LIBRARY_AS_IMAGE_RESOURCE | LOAD_LIBRARY_SEARCH_USER_DIRS);
  return as_data != nullptr && FreeLibrary(as_data);
}

bool has_cheap_auditors() { return false; }

Code symbol(const Module& module, const char* name) {
  return reinterpret_cast<Code>(GetProcAddress(static_cast<HMODULE>(module.handle), name));
}

Path file_at(const void* address) {
  HMODULE module = pinned(address);
  return module != nullptr ? file_of(module) : Path();
}

Path own_folder() { return file_at(&anchor).parent_path(); }

std::vector<LoadedLibrary> loaded_libraries() {
  std::vector<LoadedLibrary> libraries;
  for_each_module([&](HMODULE module) {
    const Path file = file_of(module);
    LoadedLibrary library{file, lower_case(to_text(file.filename())), {}};
    for (const IMAGE_IMPORT_DESCRIPTOR& import : imports_of(module)) {
      library.needed.push_back(lower_case(in_module<char>(module, import.Name)));
    }
    libraries.push_back(std::move(library));
  });
  return libraries;
}

Code host_runtime_symbol(const char* name) {
  const Module runtime = loaded("libstdc++-6.dll");
  return runtime.handle != nullptr ? symbol(runtime, name) : nullptr;
}

Code python_symbol(const char* name) {
  Code code = nullptr;
  for_each_module([&](HMODULE module) {
    // python3.dll only forwards, and asking it could load another Python.
    const std::string file = lower_case(to_text(file_of(module).filename()));
    if (file.starts_with("python3") && file != "python3.dll") code = symbol({module, {}}, name);
  });
  return code;
}

}  // namespace cudnnshim::os
