#include <windows.h>
// These need the types of the one above.
#include <tlhelp32.h>
#include <wincrypt.h>

#include <array>
#include <atomic>
#include <clocale>
#include <fstream>
#include <map>
#include <memory>
#include <system_error>

#include "loader/os/command.h"
#include "loader/os/libraries.h"
#include "loader/os/queried_windows.h"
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

// With nothing to read, and with `output` as its stdout and stderr.
Finished run_child(const Path& program, const std::vector<std::string>& arguments, HANDLE output,
                   DWORD milliseconds, const Path& folder = {}, const Waiting& waiting = {}) {
  std::wstring line = as_argument(program.native());
  for (const std::string& word : arguments) line += L' ' + as_argument(to_path(word).native());
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = startup.hStdError = output;
  Launch launch = is_batch_file(program) ? through_cmd(program, arguments) : Launch{program, line};
  // Children inherit it. Otherwise one that lacks a DLL would wait for a click.
  const UINT mode = SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  const PROCESS_INFORMATION child = launch.start(startup, waiting ? DEBUG_PROCESS : 0, folder);
  SetErrorMode(mode);
  Finished finished;
  if (waiting) {
    finished = waiting(child.dwProcessId);
  } else {
    finished.timed_out = WaitForSingleObject(child.hProcess, milliseconds) == WAIT_TIMEOUT;
    if (DWORD code = 0; GetExitCodeProcess(child.hProcess, &code))
      finished.ending = ending_of(code);
  }
  if (finished.timed_out) TerminateProcess(child.hProcess, 1);
  for (HANDLE handle : {child.hProcess, child.hThread}) CloseHandle(handle);
  return finished;
}

// A console outlives the tool, and other programs count on its code page and modes.
void restore_console_at_end() {
  static const UINT code_page = GetConsoleOutputCP();
  static std::map<HANDLE, DWORD> modes;
  if (!modes.empty()) return;
  for (HANDLE stream : {GetStdHandle(STD_OUTPUT_HANDLE), GetStdHandle(STD_ERROR_HANDLE)}) {
    if (DWORD mode = 0; GetConsoleMode(stream, &mode)) modes[stream] = mode;
  }
  if (modes.empty()) return;
  static const auto restore = [] {
    SetConsoleOutputCP(code_page);
    for (const auto& [stream, mode] : modes) SetConsoleMode(stream, mode);
  };
  std::atexit([] {
    std::fflush(nullptr);
    restore();
  });
  // A handler that is added later, and lets the tool go on, is asked before this one.
  SetConsoleCtrlHandler(
      [](DWORD /*event*/) {
        restore();
        return FALSE;
      },
      TRUE);
}

using OwnedHandle = std::unique_ptr<void, decltype(&CloseHandle)>;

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

void unset_variable(const char* name) { SetEnvironmentVariableW(to_path(name).c_str(), nullptr); }

std::optional<int> prepare_terminal(Stream stream) {
  restore_console_at_end();
  HANDLE output = GetStdHandle(stream == Stream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  const bool is_ready = GetConsoleMode(output, &mode) && SetConsoleOutputCP(CP_UTF8) &&
                        SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) &&
                        GetConsoleScreenBufferInfo(output, &screen);
  if (!is_ready) return std::nullopt;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool has_keyboard() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

std::vector<std::string> starting_programs() {
  const OwnedHandle all(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0), &CloseHandle);
  std::map<DWORD, PROCESSENTRY32W> processes;
  PROCESSENTRY32W each{};
  each.dwSize = sizeof each;
  for (BOOL more = Process32FirstW(all.get(), &each); more != 0;
       more = Process32NextW(all.get(), &each)) {
    processes[each.th32ProcessID] = each;
  }
  std::vector<std::string> names;
  // Each is taken out, since the number of one that has ended may have been given to its child.
  for (auto child = processes.extract(GetCurrentProcessId()); child;) {
    child = processes.extract(child.mapped().th32ParentProcessID);
    if (child) names.push_back(to_text(child.mapped().szExeFile));
  }
  return names;
}

std::string system_description() {
  // GetVersionEx tells a program with no manifest of Windows 8.
  using GetVersion = LONG(WINAPI*)(OSVERSIONINFOW*);
  const auto get = reinterpret_cast<GetVersion>(
      reinterpret_cast<Code>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlGetVersion")));
  OSVERSIONINFOW version{};
  version.dwOSVersionInfoSize = sizeof version;
  get(&version);
  return "Windows " + std::to_string(version.dwMajorVersion) + ", build " +
         std::to_string(version.dwBuildNumber);
}

std::string platform_name() { return "windows-x86_64"; }

Path systems_program(const std::string& name) {
  return Path(queried([](wchar_t* text, DWORD size) { return GetSystemDirectoryW(text, size); })) /
         (name + ".exe");
}

std::string sha256_of(const Path& file) {
  HCRYPTPROV provider = 0;
  HCRYPTHASH hash = 0;
  std::ifstream stream(file, std::ios::binary);
  bool works =
      stream &&
      CryptAcquireContextW(&provider, nullptr, nullptr, PROV_RSA_AES, CRYPT_VERIFYCONTEXT) &&
      CryptCreateHash(provider, CALG_SHA_256, 0, 0, &hash);
  for (std::vector<char> piece(1 << 20); works && stream;) {
    stream.read(piece.data(), std::ssize(piece));
    works = CryptHashData(hash, reinterpret_cast<BYTE*>(piece.data()),
                          static_cast<DWORD>(stream.gcount()), 0) != 0;
  }
  std::array<BYTE, 32> digest{};
  DWORD size = digest.size();
  works = works && CryptGetHashParam(hash, HP_HASHVAL, digest.data(), &size, 0);
  CryptDestroyHash(hash);
  CryptReleaseContext(provider, 0);
  if (!works) throw std::runtime_error("Windows cannot work out the SHA-256 of " + to_text(file));
  std::string text;
  for (const BYTE byte : digest)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

Finished run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
  return run_captured(loaded_libraries().front().file, arguments, limit);
}

Finished run_captured(const Path& program, const std::vector<std::string>& arguments,
                      std::chrono::seconds limit, const Path& folder) {
  return run_captured_with({}, program, arguments, limit, folder);
}

Finished run_captured_with(const Waiting& debugger, const Path& program,
                           const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const Path& folder) {
  // A new file each time, since what an earlier child has started may still hold the last.
  static std::atomic<int> count = 0;
  std::array<char, 4096> text{};
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  const Path file =
      std::filesystem::temp_directory_path() /
      ("cudnnshim-" + std::to_string(GetCurrentProcessId()) + '-' + std::to_string(++count));
  const OwnedHandle output(CreateFileW(file.c_str(), GENERIC_READ | GENERIC_WRITE, 0, &inherited,
                                       CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr),
                           &CloseHandle);
  Finished finished =
      run_child(program, arguments, output.get(),
                static_cast<DWORD>(std::chrono::milliseconds(limit).count()), folder, debugger);
  DWORD size = 0;
  SetFilePointer(output.get(), 0, nullptr, FILE_BEGIN);
  while (ReadFile(output.get(), text.data(), text.size(), &size, nullptr) && size != 0) {
    finished.output.append(text.data(), size);
  }
  return finished;
}

std::string run_in_view(const Path& program, const std::vector<std::string>& arguments) {
  return run_child(program, arguments, GetStdHandle(STD_ERROR_HANDLE), INFINITE).ending;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux it is changed.
int hand_over(std::vector<std::string> command) {
  // Ctrl+C reaches the command too, which decides.
  SetConsoleCtrlHandler([](DWORD /*event*/) { return TRUE; }, TRUE);

  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  const PROCESS_INFORMATION child = launch_of(command).start(startup);
  // Whoever ends the tool means the command. What that starts is not held.
  HANDLE job = CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, child.hProcess);
  DWORD code = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  return static_cast<int>(code);
}

Path plainly_named(const Path& folder) { return folder; }

}  // namespace cudnnshim::os
