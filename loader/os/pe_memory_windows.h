// The import table of a DLL that is loaded.
#pragma once

#include <windows.h>

#include <span>

namespace cudnnshim::os {

template <class Value>
Value* in_module(HMODULE module, ULONGLONG offset) {
  return reinterpret_cast<Value*>(reinterpret_cast<char*>(module) + offset);
}

inline std::span<IMAGE_IMPORT_DESCRIPTOR> imports_of(HMODULE module) {
  const auto* headers =
      in_module<IMAGE_NT_HEADERS>(module, in_module<IMAGE_DOS_HEADER>(module, 0)->e_lfanew);
  if (headers->OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC) return {};
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  auto* first = in_module<IMAGE_IMPORT_DESCRIPTOR>(module, table);
  size_t count = 0;
  while (table != 0 && first[count].Name != 0) ++count;
  return {first, count};
}

}  // namespace cudnnshim::os
