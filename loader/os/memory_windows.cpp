#include <windows.h>

#include <bit>

#include "loader/os/memory.h"

namespace cudnnshim::os {

bool is_readable(const void* address, size_t size) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  if (start + size < start) return false;
  for (uintptr_t at = start; at < start + size;) {
    MEMORY_BASIC_INFORMATION region{};
    if (VirtualQuery(std::bit_cast<void*>(at), &region, sizeof region) == 0 ||
        region.State != MEM_COMMIT ||
        (region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE)) != 0) {
      return false;
    }
    at = reinterpret_cast<uintptr_t>(region.BaseAddress) + region.RegionSize;
  }
  return address != nullptr;
}

Stack own_stack() {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  return {low, high};
}

Location locate(const void* code) {
  Location location;
  HMODULE module = nullptr;
  std::array<wchar_t, 340> file{};  // Three bytes of UTF-8 for each still fit.
  if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<const wchar_t*>(code),
                         &module)) {
    GetModuleFileNameW(module, file.data(), file.size());
    WideCharToMultiByte(CP_UTF8, 0, file.data(), -1, location.file.data(), location.file.size(),
                        nullptr, nullptr);
  }
  location.offset = reinterpret_cast<uintptr_t>(code) - reinterpret_cast<uintptr_t>(module);
  return location;
}

}  // namespace cudnnshim::os
