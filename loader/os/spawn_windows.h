// What all ways of starting a program share.
#pragma once

#include <windows.h>

#include <array>
#include <cstdio>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>

#include "loader/os/command.h"
#include "loader/os/programs.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

// The last words of the tool's own line. Windows passes one line, and programs split it in their
// own ways, so it is passed on untouched.
inline std::wstring command_line(size_t words) {
  const std::wstring line = GetCommandLineW();
  int count = 0;
  for (size_t at = line.find(L"-- "); at != std::wstring::npos; at = line.find(L"-- ", at + 1)) {
    std::wstring rest = line.substr(line.find_first_not_of(L' ', at + 2));
    LocalFree(CommandLineToArgvW((L"x " + rest).c_str(), &count));
    if (static_cast<size_t>(count) == words + 1) return rest;
  }
  throw std::invalid_argument("put -- before the command");
}

// What CreateProcess is given. With no program, it looks for the line's first word.
struct Launch {
  Path program;
  std::wstring line;

  // Throws std::system_error.
  PROCESS_INFORMATION start(STARTUPINFOW startup, DWORD flags = 0, const Path& folder = {}) {
    PROCESS_INFORMATION child{};
    if (!CreateProcessW(program.empty() ? nullptr : program.c_str(), line.data(), nullptr, nullptr,
                        TRUE, flags, nullptr, folder.empty() ? nullptr : folder.c_str(), &startup,
                        &child)) {
      throw std::system_error(static_cast<int>(GetLastError()), std::system_category(),
                              "cannot start " + to_text(program));
    }
    return child;
  }
};

// Left to CreateProcess, cmd would take the < of a version's range, or an &, as its own.
inline Launch through_cmd(const Path& batch_file, std::span<const std::string> arguments) {
  std::string line = '"' + escaped_for_cmd(to_text(batch_file)) + '"';
  for (const std::string& word : arguments) {
    if (word.find_first_of("\r\n") != std::string::npos) {
      throw std::system_error(ERROR_BAD_ARGUMENTS, std::system_category(),
                              "a batch file cannot be given a line break");
    }
    // A batch file sees the quotes, so they are left out where they can be.
    const bool is_plain = !word.empty() && word.find_first_of(" \t&|<>^()\"%") == std::string::npos;
    line += is_plain ? ' ' + word : " \"" + escaped_for_cmd(word) + '"';
  }
  return {systems_program("cmd"), to_path("cmd /d /e:on /v:off /s /c \"" + line + '"').native()};
}

// Of the command that ends the tool's own arguments.
inline Launch launch_of(const std::vector<std::string>& command) {
  const Path program = program_for(to_path(command.front())).value_or("");
  return is_batch_file(program) ? through_cmd(program, std::span(command).subspan(1))
                                : Launch{program, command_line(command.size())};
}

// Waits for the process with that number, as its debugger.
using Waiting = std::function<Finished(DWORD process)>;

// As run_captured(), and if one is given, under a debugger that minds the limit itself.
Finished run_captured_with(const Waiting& debugger, const Path& program,
                           const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const Path& folder = {});

inline std::string ending_of(DWORD code) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), code > 0xFFFF ? "exit code %#lx" : "exit code %lu", code);
  return code != 0 ? text.data() : "";
}

}  // namespace cudnnshim::os
