// A debugger is told of every DLL that a process or its children map, even if it then fails to
// load.
#include <windows.h>
// After windows.h, which it needs.
#include <winternl.h>

#include <map>

#include "loader/os/command.h"
#include "loader/os/libraries.h"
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

// Programs act otherwise when IsDebuggerPresent() says so, and Wine 8 then cannot unwind from an
// exception of C++.
void hide_debugger_from(HANDLE process) {
  const auto ask = reinterpret_cast<decltype(&NtQueryInformationProcess)>(
      symbol(loaded("ntdll.dll"), "NtQueryInformationProcess"));
  PROCESS_BASIC_INFORMATION facts{};
  if (ask(process, ProcessBasicInformation, &facts, sizeof facts, nullptr) != 0) return;
  constexpr BYTE no = 0;
  WriteProcessMemory(process, &facts.PebBaseAddress->BeingDebugged, &no, sizeof no, nullptr);
}

// Whether the system raises it only because there is a debugger: where its loader stops for one,
// and when a handle is closed twice. ntdll.dll has one address in all processes.
bool is_for_debugger(const EXCEPTION_RECORD& exception) {
  MEMORY_BASIC_INFORMATION place{};
  VirtualQuery(exception.ExceptionAddress, &place, sizeof place);
  return place.AllocationBase == GetModuleHandleW(L"ntdll.dll") &&
         (exception.ExceptionCode == EXCEPTION_BREAKPOINT ||
          exception.ExceptionCode == EXCEPTION_INVALID_HANDLE);
}

PROCESS_INFORMATION start_debugged(Launch launch, bool spares_output) {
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
  const PROCESS_INFORMATION child = launch.start(startup, DEBUG_PROCESS);
  DebugSetProcessKillOnExit(FALSE);
  return child;
}

// Up to the end of the first process. What it leaves running goes on, unless the time is over.
Watched follow(DWORD first, std::optional<std::chrono::steady_clock::time_point> deadline) {
  Watched watched;
  std::map<DWORD, size_t> running;
  DEBUG_EVENT event{};
  for (bool has_ended = false; !has_ended;) {
    constexpr DWORD pause = 100;
    watched.finished.timed_out = deadline && std::chrono::steady_clock::now() > *deadline;
    if (watched.finished.timed_out) break;
    if (!WaitForDebugEvent(&event, pause)) continue;
    const DWORD id = event.dwProcessId;
    DWORD answer = DBG_CONTINUE;
    if (event.dwDebugEventCode == CREATE_PROCESS_DEBUG_EVENT) {
      hide_debugger_from(event.u.CreateProcessInfo.hProcess);
      running[id] = watched.processes.size();
      watched.processes.push_back({taken_name(event.u.CreateProcessInfo.hFile)});
    } else if (event.dwDebugEventCode == LOAD_DLL_DEBUG_EVENT) {
      const Path file = taken_name(event.u.LoadDll.hFile);
      if (!file.empty()) watched.processes[running[id]].loaded.push_back(file);
    } else if (event.dwDebugEventCode == EXCEPTION_DEBUG_EVENT) {
      if (!is_for_debugger(event.u.Exception.ExceptionRecord)) answer = DBG_EXCEPTION_NOT_HANDLED;
    } else if (event.dwDebugEventCode == EXIT_PROCESS_DEBUG_EVENT) {
      running.erase(id);
      has_ended = id == first;
      if (has_ended) watched.finished.ending = ending_of(event.u.ExitProcess.dwExitCode);
    }
    ContinueDebugEvent(id, event.dwThreadId, answer);
  }
  for (const auto& [id, number] : running) {
    if (HANDLE late =
            watched.finished.timed_out ? OpenProcess(PROCESS_TERMINATE, FALSE, id) : nullptr) {
      TerminateProcess(late, 1);
      CloseHandle(late);
    }
    DebugActiveProcessStop(id);
  }
  return watched;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): on Linux it is changed.
Watched watch(std::vector<std::string> command, const Path& /*helpers*/, bool spares_output) {
  // Ctrl+C ends the command, and the report follows.
  SetConsoleCtrlHandler([](DWORD /*event*/) { return TRUE; }, TRUE);
  const PROCESS_INFORMATION child = start_debugged(launch_of(command), spares_output);
  Watched watched = follow(child.dwProcessId, std::nullopt);
  for (HANDLE handle : {child.hProcess, child.hThread}) CloseHandle(handle);
  SetConsoleCtrlHandler(nullptr, FALSE);
  return watched;
}

Watched watch_captured(const Path& program, const std::vector<std::string>& arguments,
                       const Path& /*helpers*/, std::chrono::seconds limit) {
  set_variable("_NO_DEBUG_HEAP", "1");
  Watched watched;
  const auto debugger = [&](DWORD child) {
    watched = follow(child, std::chrono::steady_clock::now() + limit);
    return watched.finished;
  };
  watched.finished = run_captured_with(debugger, program, arguments, limit);
  return watched;
}

}  // namespace cudnnshim::os
