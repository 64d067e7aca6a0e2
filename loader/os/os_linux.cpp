#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "loader/os/os.h"

namespace cudnnshim::os {
namespace {

constinit std::array<char, PATH_MAX> folder_at_start{};

[[gnu::constructor]] void note_starting_folder() {
  const int error = errno;
  if (getcwd(folder_at_start.data(), folder_at_start.size()) == nullptr) folder_at_start[0] = '\0';
  errno = error;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Path starting_folder() {
  // Another preloaded library's constructor can call before ours has run.
  if (folder_at_start[0] == '\0') note_starting_folder();
  return folder_at_start.data();
}

}  // namespace cudnnshim::os
