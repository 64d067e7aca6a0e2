#include <windows.h>

#include <array>
#include <sstream>
#include <system_error>

#include "loader/os/command.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

// Windows passes one line, and programs split it in their own ways, so it is passed on untouched.
std::wstring command_line(size_t words) {
  const std::wstring line = GetCommandLineW();
  int count = 0;
  for (size_t at = line.find(L"-- "); at != std::wstring::npos; at = line.find(L"-- ", at + 1)) {
    std::wstring rest = line.substr(line.find_first_not_of(L' ', at + 2));
    LocalFree(CommandLineToArgvW((L"x " + rest).c_str(), &count));
    if (static_cast<size_t>(count) == words + 1) return rest;
  }
  throw std::invalid_argument("put -- before the command");
}

}  // namespace

std::vector<std::string> own_arguments(int count, char** /*arguments*/) {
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
  const Path program = loaded_libraries().front().file;
  std::wstring line = L"cudnnshim";
  for (const std::string& word : arguments) line += L' ' + to_path(word).native();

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
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(),
                            "cannot start a process");
  }

  Finished finished;
  const auto milliseconds = static_cast<DWORD>(std::chrono::milliseconds(limit).count());
  finished.timed_out = WaitForSingleObject(child.hProcess, milliseconds) == WAIT_TIMEOUT;
  if (finished.timed_out) TerminateProcess(child.hProcess, 1);
  if (DWORD code = 0; GetExitCodeProcess(child.hProcess, &code) && code != 0) {
    std::ostringstream ending;
    ending << "exit code " << std::showbase << (code > 0xFFFF ? std::hex : std::dec) << code;
    finished.ending = ending.str();
  }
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
