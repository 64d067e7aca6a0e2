#include <windows.h>

#include <algorithm>
#include <bit>

#include "loader/os/file.h"

namespace cudnnshim::os {
namespace {

HANDLE native(intptr_t handle) { return std::bit_cast<HANDLE>(handle); }

OVERLAPPED at_offset(uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

// A lock on Windows keeps readers out, so it is on a byte that no file has.
constexpr uint64_t lock_offset = uint64_t{1} << 62;

}  // namespace

// Windows has no such signals, and its programs close no handles but their own.
Uninterrupted::Uninterrupted(bool /*may_wait*/) { own_work_.emplace(); }

Uninterrupted::~Uninterrupted() = default;

std::unique_ptr<File> File::open(const Path& absolute_file, Writes /*writes*/) {
  HANDLE handle = CreateFileW(absolute_file.c_str(), GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  auto file = std::make_unique<File>();
  file->handle_ = reinterpret_cast<intptr_t>(handle);
  file->is_regular_ = GetFileType(handle) == FILE_TYPE_DISK;
  return file;
}

File::~File() {
  if (handle_ != standard_error) CloseHandle(native(handle_));
}

bool File::is_terminal() const {
  return GetFileType(handle_ == standard_error ? GetStdHandle(STD_ERROR_HANDLE)
                                               : native(handle_)) == FILE_TYPE_CHAR;
}

File::Use::Use(const File& file) : handle_(file.handle_), is_regular_(file.is_regular_) {
  if (handle_ == standard_error)
    handle_ = reinterpret_cast<intptr_t>(GetStdHandle(STD_ERROR_HANDLE));
}

size_t File::Use::append(std::string_view text) const {
  size_t done = 0;
  size_t most = text.size();
  while (done < text.size()) {
    // With this offset the system appends, so several writers cannot overwrite each other.
    OVERLAPPED end = at_offset(~uint64_t{0});
    const size_t piece = std::min(text.size() - done, most);
    DWORD written = 0;
    const BOOL is_well = WriteFile(native(handle_), &text[done], static_cast<DWORD>(piece),
                                   &written, is_regular_ ? &end : nullptr);
    done += written;
    if (!is_well) break;
    if (written != 0) continue;
    // A pipe that does not block may take nothing of a write that is larger than its room.
    most = (piece + 1) / 2;
    Sleep(1);
  }
  return done;
}

void File::Use::lock() const {
  OVERLAPPED position = at_offset(lock_offset);
  LockFileEx(native(handle_), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &position);
}

void File::Use::unlock() const {
  OVERLAPPED position = at_offset(lock_offset);
  UnlockFileEx(native(handle_), 0, 1, 0, &position);
}

uint64_t File::Use::size() const {
  LARGE_INTEGER size{};
  GetFileSizeEx(native(handle_), &size);
  return size.QuadPart;
}

std::string_view File::Use::read_at(uint64_t offset, std::span<char> room) const {
  OVERLAPPED position = at_offset(offset);
  DWORD size = 0;
  ReadFile(native(handle_), room.data(), static_cast<DWORD>(room.size()), &size, &position);
  return {room.data(), size};
}

bool File::Use::write_at(uint64_t offset, std::string_view text) const {
  OVERLAPPED position = at_offset(offset);
  DWORD written = 0;
  return WriteFile(native(handle_), text.data(), static_cast<DWORD>(text.size()), &written,
                   &position) != 0 &&
         written == text.size();
}

void File::Use::cut_to(uint64_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  SetFileInformationByHandle(native(handle_), FileEndOfFileInfo, &end, sizeof end);
}

}  // namespace cudnnshim::os
