// What all ways of starting a program share.
#pragma once

#include <windows.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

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

inline std::string ending_of(DWORD code) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), code > 0xFFFF ? "exit code %#lx" : "exit code %lu", code);
  return code != 0 ? text.data() : "";
}

}  // namespace cudnnshim::os
