#include <windows.h>

#include <array>
#include <bit>

#include "loader/os/file.h"

namespace cudnnshim::os {
namespace {

constexpr intptr_t error_stream = 2;  // No handle has this value.

HANDLE native(intptr_t handle) {
  return handle == error_stream ? GetStdHandle(STD_ERROR_HANDLE) : std::bit_cast<HANDLE>(handle);
}

OVERLAPPED at_offset(uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

// A lock on Windows keeps readers out, so it is on a byte that no file has.
constexpr uint64_t lock_offset = uint64_t{1} << 62;

}  // namespace

std::optional<File> File::open(const Path& path) {
  HANDLE handle = CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return std::nullopt;  // NOLINT(performance-no-int-to-ptr)
  return File(reinterpret_cast<intptr_t>(handle));
}

void File::close() const {
  if (handle_ != error_stream) CloseHandle(native(handle_));
}

bool File::is_terminal() const { return GetFileType(native(handle_)) == FILE_TYPE_CHAR; }

bool File::append(std::string_view text) const {
  // With this offset the system appends, so several writers cannot overwrite each other.
  OVERLAPPED end = at_offset(~uint64_t{0});
  DWORD written = 0;
  return WriteFile(native(handle_), text.data(), static_cast<DWORD>(text.size()), &written,
                   is_regular() ? &end : nullptr) != 0 &&
         written == text.size();
}

bool File::is_regular() const {
  return handle_ != error_stream && GetFileType(native(handle_)) == FILE_TYPE_DISK;
}

void File::lock() const {
  OVERLAPPED position = at_offset(lock_offset);
  LockFileEx(native(handle_), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &position);
}

void File::unlock() const {
  OVERLAPPED position = at_offset(lock_offset);
  UnlockFileEx(native(handle_), 0, 1, 0, &position);
}

bool File::remove_ending(std::string_view ending) const {
  HANDLE file = native(handle_);
  std::array<char, 8> last{};
  DWORD size = 0;
  LARGE_INTEGER back{};
  back.QuadPart = -std::ssize(ending);
  return SetFilePointerEx(file, back, nullptr, FILE_END) &&
         ReadFile(file, last.data(), last.size(), &size, nullptr) &&
         ending == std::string_view(last.data(), size) &&
         SetFilePointerEx(file, back, nullptr, FILE_END) && SetEndOfFile(file);
}

}  // namespace cudnnshim::os
