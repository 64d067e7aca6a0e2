#include <array>

#include "loader/os/os.h"
#include "loader/os/queried_windows.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

constinit std::array<wchar_t, longest_text> folder_at_start{};

[[gnu::constructor]] void note_starting_folder() {
  GetCurrentDirectoryW(longest_text, folder_at_start.data());
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const Path value = queried([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(to_path(name).c_str(), text, size);
  });
  return value.empty() ? std::nullopt : std::optional(to_text(value));
}

Path starting_folder() { return folder_at_start.data(); }

}  // namespace cudnnshim::os
