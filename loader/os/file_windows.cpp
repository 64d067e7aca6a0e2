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

// A lock on Windows keeps readers out, so it is on a byte that no file has. Marks follow it.
constexpr uint64_t lock_offset = uint64_t{1} << 62;

// A store into the mapping of a file whose disk has gone would raise an exception.
bool is_on_fixed_disk(const Path& file) {
  std::array<wchar_t, MAX_PATH> volume{};
  return GetVolumePathNameW(file.c_str(), volume.data(), volume.size()) != 0 &&
         GetDriveTypeW(volume.data()) == DRIVE_FIXED;
}

}  // namespace

// Windows has no such signals, and its programs close no handles but their own.
Uninterrupted::Uninterrupted(bool /*may_wait*/) { own_work_.emplace(); }

Uninterrupted::~Uninterrupted() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
bool Uninterrupted::has_faults_blocked() const { return false; }

std::unique_ptr<File> File::open(const Path& absolute_file, Writes /*writes*/) {
  HANDLE handle = CreateFileW(absolute_file.c_str(), GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  auto file = std::make_unique<File>();
  file->handle_ = reinterpret_cast<intptr_t>(handle);
  file->is_regular_ = GetFileType(handle) == FILE_TYPE_DISK;
  file->is_mappable_ = file->is_regular_ && is_on_fixed_disk(absolute_file);
  return file;
}

File::~File() {
  if (handle_ != standard_error) CloseHandle(native(handle_));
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

void File::Use::set_mark(uint64_t number, bool is_set) const {
  OVERLAPPED position = at_offset(lock_offset + 1 + number);
  if (is_set) {
    LockFileEx(native(handle_), LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position);
  } else {
    UnlockFileEx(native(handle_), 0, 1, 0, &position);
  }
}

bool File::Use::has_mark_of_another(uint64_t number) const {
  OVERLAPPED position = at_offset(lock_offset + 1 + number);
  constexpr DWORD alone = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
  if (LockFileEx(native(handle_), alone, 0, 1, 0, &position) == 0) return true;
  set_mark(number, false);
  return false;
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

char* Mapping::map(const File::Use& file, uint64_t from, uint64_t to) {
  unmap();
  const uint64_t first = from / alignment * alignment;
  HANDLE section = CreateFileMappingW(native(file.handle_), nullptr, PAGE_READWRITE, 0, 0, nullptr);
  if (section == nullptr) return nullptr;
  const OVERLAPPED at = at_offset(first);
  start_ = static_cast<char*>(
      MapViewOfFile(section, FILE_MAP_WRITE, at.OffsetHigh, at.Offset, to - first));
  CloseHandle(section);
  if (start_ == nullptr) return nullptr;
  size_ = to - first;
  return start_ + (from - first);
}

void Mapping::unmap() {
  if (size_.exchange(0) != 0) UnmapViewOfFile(start_);
}

// Windows lets nobody shorten a file that is mapped.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
bool Mapping::repair(const void* /*address*/) { return false; }

}  // namespace cudnnshim::os
