#include <windows.h>

#include <array>
#include <clocale>
#include <system_error>

#include "loader/os/command.h"
#include "loader/os/libraries.h"
#include "loader/os/spawn_windows.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

// As the C runtime takes it apart again.
std::wstring as_argument(const std::wstring& word) {
  std::wstring text = L"\"";
  size_t backslashes = 0;
  for (const wchar_t c : word) {
    if (c == L'"') text.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, L'\\') + L'"';
}

}  // namespace

std::vector<std::string> own_arguments(int count, char** /*arguments*/) {
  // libc++ prints the path in a filesystem_error by the C locale, and fails on what that lacks.
  std::setlocale(LC_CTYPE, ".UTF-8");
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(to_text(wide[i]));
  return words;
}

void set_variable(const char* name, const std::string& value) {
  SetEnvironmentVariableW(to_path(name).c_str(), to_path(value).c_str());
}

bool prepare_terminal() {
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(output, &mode) && SetConsoleOutputCP(CP_UTF8) &&
         SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

Finished run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
  return run_captured(loaded_libraries().front().file, arguments, limit);
}

Finished run_captured(const Path& program, const std::vector<std::string>& arguments,
                      std::chrono::seconds limit) {
  std::wstring line = as_argument(program.native());
  for (const std::string& word : arguments) line += L' ' + as_argument(to_path(word).native());

  std::array<char, 4096> text{};
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const Path file = std::filesystem::temp_directory_path() /
                    ("cudnnshim-" + std::to_string(GetCurrentProcessId()));
  HANDLE output = CreateFileW(file.c_str(), GENERIC_READ | GENERIC_WRITE, 0, &inherited,
                              CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = startup.hStdError = output;
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                      &startup, &child)) {
    const auto error = static_cast<int>(GetLastError());
    CloseHandle(output);
    throw std::system_error(error, std::system_category(), "cannot start a process");
  }

  Finished finished;
  const auto milliseconds = static_cast<DWORD>(std::chrono::milliseconds(limit).count());
  finished.timed_out = WaitForSingleObject(child.hProcess, milliseconds) == WAIT_TIMEOUT;
  if (finished.timed_out) TerminateProcess(child.hProcess, 1);
  if (DWORD code = 0; GetExitCodeProcess(child.hProcess, &code)) finished.ending = ending_of(code);
  DWORD size = 0;
  SetFilePointer(output, 0, nullptr, FILE_BEGIN);
  while (ReadFile(output, text.data(), text.size(), &size, nullptr) && size != 0) {
    finished.output.append(text.data(), size);
  }
  for (HANDLE handle : {output, child.hProcess, child.hThread}) CloseHandle(handle);
  return finished;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux it is changed.
int hand_over(std::vector<std::string> command) {
  // Ctrl+C reaches the command too, which decides.
  SetConsoleCtrlHandler([](DWORD /*event*/) { return TRUE; }, TRUE);
  std::wstring line = command_line(command.size());
  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                      &child)) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
  DWORD code = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  return static_cast<int>(code);
}

Path plainly_named(const Path& folder) { return folder; }

}  // namespace cudnnshim::os
