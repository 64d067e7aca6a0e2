#include <atomic>

#include "loader/os/libraries.h"
#include "loader/os/pe_memory_windows.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

std::atomic<Redirect> current_redirect{nullptr};

// cuDNN asks for its own and CUDA's libraries by plain ASCII names.
template <class Character>
std::string ascii(const Character* name) {
  std::string text;
  for (; name != nullptr && *name != 0; ++name) {
    text += *name > 0 && *name < 127 ? static_cast<char>(*name) : '?';
  }
  return text;
}

HMODULE as_asked(const char* name, HANDLE file = nullptr, DWORD flags = 0) {
  return LoadLibraryExA(name, file, flags);
}

HMODULE as_asked(const wchar_t* name, HANDLE file = nullptr, DWORD flags = 0) {
  return LoadLibraryExW(name, file, flags);
}

template <class Character, class... Rest>
HMODULE WINAPI redirecting(const Character* name, Rest... rest) {
  const char* file = current_redirect.load()(ascii(name).c_str(), __builtin_return_address(0));
  if (file == nullptr) return as_asked(name, rest...);
  return LoadLibraryW(to_path(file).make_preferred().c_str());
}

// The page stays writable: another thread, or another copy of the shim, may be writing to it too.
void overwrite(ULONGLONG& slot, Code code) {
  MEMORY_BASIC_INFORMATION page{};
  VirtualQuery(&slot, &page, sizeof page);
  const bool has_code = (page.Protect & 0xF0) != 0;  // Any of the PAGE_EXECUTE values.
  DWORD before = 0;
  if (VirtualProtect(&slot, sizeof slot, has_code ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE,
                     &before)) {
    std::atomic_ref(slot).store(reinterpret_cast<ULONGLONG>(code));
  }
}

}  // namespace

void replace_imports(const Module& module, std::span<const Import> imports) {
  auto* handle = static_cast<HMODULE>(module.handle);
  for (const IMAGE_IMPORT_DESCRIPTOR& library : imports_of(handle)) {
    if (library.OriginalFirstThunk == 0) continue;
    const auto* names = in_module<ULONGLONG>(handle, library.OriginalFirstThunk);
    auto* slots = in_module<ULONGLONG>(handle, library.FirstThunk);
    for (size_t i = 0; names[i] != 0; ++i) {
      if (IMAGE_SNAP_BY_ORDINAL(names[i])) continue;
      const std::string_view name = in_module<char>(handle, names[i] + sizeof(WORD));
      for (const Import& import : imports) {
        if (name == import.name) overwrite(slots[i], import.replacement);
      }
    }
  }
}

std::vector<Import> redirecting_imports(Redirect redirect) {
  current_redirect = redirect;
  return {
      {"LoadLibraryA", &redirecting<char>},
      {"LoadLibraryW", &redirecting<wchar_t>},
      {"LoadLibraryExA", &redirecting<char, HANDLE, DWORD>},
      {"LoadLibraryExW", &redirecting<wchar_t, HANDLE, DWORD>},
  };
}

}  // namespace cudnnshim::os
