#include <windows.h>

#include "loader/os/listing.h"
#include "loader/os/queried_windows.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

Path openable(const Path& file) {
  if (file.native().size() < MAX_PATH || file.native().starts_with(LR"(\\?\)")) return file;
  const std::wstring whole = queried([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(file.c_str(), size, text, nullptr);
  });
  return whole.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + whole.substr(1) : LR"(\\?\)" + whole;
}

Entry entry_at(const Path& path) {
  using enum Entry::Kind;
  const DWORD kind = GetFileAttributesW(openable(path).c_str());
  if (kind == INVALID_FILE_ATTRIBUTES)
    return {GetLastError() == ERROR_ACCESS_DENIED ? forbidden : none};
  return {(kind & FILE_ATTRIBUTE_DIRECTORY) != 0 ? folder : file,
          {std::hash<std::string>{}(lower_case(to_text(path.lexically_normal())))}};
}

std::vector<FolderEntry> list_folder(const Path& folder, std::error_code& error) {
  std::vector<FolderEntry> entries;
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileW(openable(folder / "*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) {
    error.assign(static_cast<int>(GetLastError()), std::system_category());
    return entries;
  }
  do {
    const std::string name = to_text(entry.cFileName);
    if (name == "." || name == "..") continue;
    // OneDrive's folders are reparse points too, and lead nowhere else.
    const bool is_link = (entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
                         IsReparseTagNameSurrogate(entry.dwReserved0);
    entries.push_back({name, (entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0, is_link});
  } while (FindNextFileW(search, &entry));
  FindClose(search);
  return entries;
}

std::string why_not_the_users(const Path& file) {
  return (GetFileAttributesW(openable(file).c_str()) & FILE_ATTRIBUTE_READONLY) != 0
             ? "it is read-only"
             : "";
}

bool is_executable(const Path& file) { return lower_case(to_text(file.extension())) == ".exe"; }

}  // namespace cudnnshim::os
