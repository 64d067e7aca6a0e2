#include <windows.h>

#include <iostream>

#include "loader/cli/layout.h"
#include "loader/cli/run.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::cli {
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
  throw UsageError("put -- before the command");
}

// Windows looks beside a client before it looks on PATH, and Python does not look on PATH at all.
void handle_own_front(const Target& target, const Client& client) {
  const std::optional<os::Path> given = cudnn_without_help(client);
  const bool is_beside = given && given->parent_path() == client.library.file.parent_path();
  if (given && is_beside && is_shim_file(*given)) return;
  if (given && is_beside && client.level == 8 &&
      !exists(given->parent_path() / "cudnn_ops_infer64_8.dll")) {
    return put_first("PATH", shim_file(8).parent_path() / "parts");
  }
  if (!is_beside && (target.kind != Target::Kind::python || client.linking == Linking::by_name))
    return;
  std::cerr << "[cudnnshim] warning: " << to_text(client.library.file) << " does not look for "
            << client.cudnn_name
            << " on PATH first, and bypasses the shim unless `cudnnshim install` has been run\n";
}

}  // namespace

int start_behind_shim(const Target& target, const std::set<int>& levels,
                      std::vector<std::string> command) {
  for (const Client& client : target.clients) {
    if (client.linking != Linking::to_shim && levels.contains(client.level))
      handle_own_front(target, client);
  }
  for (const int level : loader::levels) {
    if (levels.empty() || levels.contains(level)) put_first("PATH", shim_file(level).parent_path());
  }

  // Ctrl+C reaches the command too, which decides.
  SetConsoleCtrlHandler([](DWORD /*event*/) { return TRUE; }, TRUE);
  std::wstring line = command_line(command.size());
  STARTUPINFOW startup{};
  GetStartupInfoW(&startup);
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                      &child)) {
    const DWORD error = GetLastError();
    std::cerr << "cudnnshim: cannot run " << command[0] << ": error " << error << '\n';
    return error == ERROR_FILE_NOT_FOUND ? 127 : 126;
  }
  DWORD code = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  return static_cast<int>(code);
}

}  // namespace cudnnshim::cli
