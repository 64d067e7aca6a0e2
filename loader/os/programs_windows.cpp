#include <windows.h>
// After windows.h, which it needs.
#include <winioctl.h>

#include <array>

#include "loader/os/listing.h"
#include "loader/os/programs.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

// Windows comes with a python.exe and a python3.exe that only open the Microsoft Store.
bool only_offers_python(const Path& file) {
  return lower_case(to_text(file.parent_path().filename())) == "windowsapps" &&
         lower_case(to_text(file.filename())).starts_with("python") &&
         to_text(behind_alias(file)).find("PythonSoftwareFoundation") == std::string::npos &&
         python_minor_in(file.parent_path()).empty();
}

// A file with no ending is never started: pyenv-win and npm keep scripts for sh under such names.
std::optional<Path> with_programs_ending(const Path& start) {
  std::vector<std::string> endings =
      split_list(lower_case(environment("PATHEXT").value_or(".com;.exe;.bat;.cmd")), ';');
  // The others need a program to open them.
  std::erase_if(endings, [](const std::string& each) {
    return each != ".com" && each != ".exe" && !is_batch_file("a" + each);
  });
  add_once(endings, std::string(".exe"));
  if (start.has_extension()) endings.emplace_back();
  for (const std::string& ending : endings) {
    const Path file = absolute(Path(start) += ending);
    if (is_plain_file(file) && !only_offers_python(file)) return file;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Path> program_on_path(const Path& name) {
  for (const Path& folder : split_paths(environment("PATH").value_or(""))) {
    if (auto file = with_programs_ending(folder / name)) return file;
  }
  return std::nullopt;
}

std::optional<Path> program_for(const Path& word) {
  if (word.empty()) return std::nullopt;
  auto file = word.has_parent_path() || NeedCurrentDirectoryForExePathW(word.c_str())
                  ? with_programs_ending(word)
                  : std::nullopt;
  return file || word.has_parent_path() ? file : program_on_path(word);
}

Path behind_alias(const Path& file) {
  constexpr DWORD alias_tag = 0x8000001B;
  struct {
    DWORD tag;
    WORD size, reserved;
    DWORD version;
    // The package, the application and the program, each ended by a zero.
    std::array<wchar_t, 2048> texts;
  } alias{};
  HANDLE handle =
      CreateFileW(file.c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                  OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return file;  // NOLINT(performance-no-int-to-ptr)
  DWORD size = 0;
  DeviceIoControl(handle, FSCTL_GET_REPARSE_POINT, nullptr, 0, &alias,
                  sizeof alias - 4 * sizeof(wchar_t), &size, nullptr);
  CloseHandle(handle);
  if (alias.tag != alias_tag) return file;
  const wchar_t* text = alias.texts.data();
  for (int skipped = 0; skipped < 2; ++skipped) text += std::wcslen(text) + 1;
  return *text != 0 ? Path(text) : file;
}

bool is_batch_file(const Path& file) {
  const std::string ending = lower_case(to_text(file.extension()));
  return ending == ".bat" || ending == ".cmd";
}

}  // namespace cudnnshim::os
