// A debugger is told of every DLL that a process or its children map, even if it then fails to
// load.
#include <windows.h>

#include <map>
#include <set>
#include <system_error>

#include "loader/os/command.h"
#include "loader/os/queried_windows.h"
#include "loader/os/spawn_windows.h"
#include "loader/os/watch.h"

namespace cudnnshim::os {
namespace {

// Closes the handle, which is the debugger's to close.
Path taken_name(HANDLE file) {
  if (file == nullptr) return {};
  const std::wstring name = queried(
      [&](wchar_t* text, DWORD size) { return GetFinalPathNameByHandleW(file, text, size, 0); });
  CloseHandle(file);
  if (name.starts_with(LR"(\\?\UNC\)")) return L'\\' + name.substr(7);
  return name.starts_with(LR"(\\?\)") ? name.substr(4) : name;
}

PROCESS_INFORMATION start_debugged(std::wstring line, bool spares_output) {
  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  if (spares_output) {
    startup.dwFlags |= STARTF_USESTDHANDLES;
    startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    startup.hStdOutput = startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  }
  // Otherwise a debugged program has a slower heap, and a missing DLL waits for a click.
  set_variable("_NO_DEBUG_HEAP", "1");
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, DEBUG_PROCESS, nullptr, nullptr,
                      &startup, &child)) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
  DebugSetProcessKillOnExit(FALSE);
  return child;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux it is changed.
Watched watch(std::vector<std::string> command, const Path& /*helpers*/, bool spares_output) {
  // Ctrl+C ends the command, and the report follows.
  SetConsoleCtrlHandler([](DWORD /*event*/) { return TRUE; }, TRUE);
  const PROCESS_INFORMATION child = start_debugged(command_line(command.size()), spares_output);
  Watched watched;
  std::map<DWORD, size_t> running;
  std::set<DWORD> past_first_breakpoint;
  DEBUG_EVENT event{};
  for (bool has_ended = false; !has_ended && WaitForDebugEvent(&event, INFINITE);) {
    const DWORD id = event.dwProcessId;
    DWORD answer = DBG_CONTINUE;
    if (event.dwDebugEventCode == CREATE_PROCESS_DEBUG_EVENT) {
      running[id] = watched.processes.size();
      watched.processes.push_back({taken_name(event.u.CreateProcessInfo.hFile)});
    } else if (event.dwDebugEventCode == LOAD_DLL_DEBUG_EVENT) {
      const Path file = taken_name(event.u.LoadDll.hFile);
      if (!file.empty()) watched.processes[running[id]].loaded.push_back(file);
    } else if (event.dwDebugEventCode == EXCEPTION_DEBUG_EVENT) {
      // The system's loader stops once for a debugger. All else is the program's own to handle.
      const bool is_ours =
          event.u.Exception.ExceptionRecord.ExceptionCode == EXCEPTION_BREAKPOINT &&
          past_first_breakpoint.insert(id).second;
      if (!is_ours) answer = DBG_EXCEPTION_NOT_HANDLED;
    } else if (event.dwDebugEventCode == EXIT_PROCESS_DEBUG_EVENT) {
      running.erase(id);
      past_first_breakpoint.erase(id);
      has_ended = id == child.dwProcessId;
      if (has_ended) watched.ending = ending_of(event.u.ExitProcess.dwExitCode);
    }
    ContinueDebugEvent(id, event.dwThreadId, answer);
  }
  for (const auto& [id, number] : running) DebugActiveProcessStop(id);
  for (HANDLE handle : {child.hProcess, child.hThread}) CloseHandle(handle);
  SetConsoleCtrlHandler(nullptr, FALSE);
  return watched;
}

}  // namespace cudnnshim::os
