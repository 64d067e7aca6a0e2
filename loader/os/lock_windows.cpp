#include <windows.h>

#include <bit>

#include "loader/os/lock.h"

namespace cudnnshim::os {

// Windows has no lock on a folder, so one name stands for all of them. Whoever made the object has
// the lock: waiting on it would need a right that another user's object does not give.
bool FolderLock::try_take(const Path& /*canonical_folder*/) {
  HANDLE handle = CreateMutexW(nullptr, FALSE, L"Global\\cudnnshim-install");
  const DWORD error = GetLastError();
  if (handle == nullptr) return error != ERROR_ACCESS_DENIED;
  handles_.push_back(std::bit_cast<intptr_t>(handle));
  if (error != ERROR_ALREADY_EXISTS) return true;
  release();
  return false;
}

void FolderLock::release() {
  for (const intptr_t handle : handles_) CloseHandle(std::bit_cast<HANDLE>(handle));
  handles_.clear();
}

// A loaded DLL can be renamed, but neither deleted nor opened for writing.
bool is_in_use(const Path& file) {
  HANDLE handle = CreateFileW(file.c_str(), GENERIC_WRITE | DELETE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (handle == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_SHARING_VIOLATION;
  CloseHandle(handle);
  return false;
}

}  // namespace cudnnshim::os
