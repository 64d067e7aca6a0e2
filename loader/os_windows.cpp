#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdint>

#include "loader/os.h"
#include "loader/text.h"

namespace cudnnshim::os {
namespace {

// The longest path, and the longest variable, that Windows has.
constexpr DWORD longest_text = 32768;

template <class Query>
Path queried(Query query) {
  std::wstring text(longest_text, L'\0');
  text.resize(query(text.data(), longest_text));
  return text;
}

Path file_of(HMODULE module) {
  return queried([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
}

// Windows has no link-time way to forbid unloading, and the backend may hold our callbacks.
HMODULE pinned_self() {
  static const char anchor = 0;
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&anchor), &self);
  return self;
}

std::string explained(DWORD error) {
  std::string code = "error " + std::to_string(error);
  switch (error) {
    case ERROR_MOD_NOT_FOUND:
      return code + ", a DLL that it needs is missing";
    case ERROR_PROC_NOT_FOUND:
      return code + ", a DLL that it needs is of another release";
    case ERROR_BAD_EXE_FORMAT:
      return code + ", it or a DLL that it needs is not 64-bit";
    default:
      return code;
  }
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const Path value = queried([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(to_path(name).c_str(), text, size);
  });
  return value.empty() ? std::nullopt : std::optional(to_text(value));
}

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

std::FILE* open_for_append(const Path& file) {
  // With this access right the system appends, so several writers cannot overwrite each other.
  HANDLE handle = CreateFileW(file.c_str(), FILE_APPEND_DATA | SYNCHRONIZE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return nullptr;
  return _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(handle), _O_WRONLY), "wb");
}

Module load(const Path& absolute_file) {
  pinned_self();
  DWORD previous_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &previous_mode);  // No dialog box for a bad file.
  HMODULE handle =
      LoadLibraryExW(Path(absolute_file).make_preferred().c_str(), nullptr,
                     LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD error = GetLastError();
  SetThreadErrorMode(previous_mode, nullptr);
  return {handle, handle == nullptr ? explained(error) : ""};
}

Module loaded(const std::string& name) {
  HMODULE handle = nullptr;
  GetModuleHandleExW(0, to_path(name).c_str(), &handle);
  return {handle, {}};
}

Path path_of(const Module& module) { return file_of(static_cast<HMODULE>(module.handle)); }

Code symbol(const Module& module, const char* name) {
  return reinterpret_cast<Code>(GetProcAddress(static_cast<HMODULE>(module.handle), name));
}

Path own_folder() { return file_of(pinned_self()).parent_path(); }

std::vector<Place> search_path() {
  std::vector<Place> places{{file_of(nullptr).parent_path(), "the program's folder"},
                            {queried(GetSystemDirectoryW), "system folder"}};
  for (const Path& folder : split_paths(environment("PATH").value_or(""))) {
    if (folder != ".") places.push_back({folder, "PATH"});
  }
  return places;
}

std::vector<Place> usual_places() {
  const auto root = environment("CUDA_PATH");
  if (!root) return {};
  const Path bin = to_path(unwrapped(*root)) / "bin";
  return {{bin, "CUDA_PATH"}, {bin / "x64", "CUDA_PATH"}};
}

}  // namespace cudnnshim::os
