#include "loader/os/held_files.h"

#include <chrono>
#include <thread>

#include "loader/os/lock.h"

namespace cudnnshim::os {
namespace {

template <class Ask>
bool lasts(Ask is_held) {
  using namespace std::chrono_literals;
  const auto end = std::chrono::steady_clock::now() + (holds_loaded_files ? 5s : 0s);
  while (is_held()) {
    if (std::chrono::steady_clock::now() >= end) return true;
    std::this_thread::sleep_for(50ms);
  }
  return false;
}

}  // namespace

void rename_patiently(const Path& from, const Path& to, std::error_code& error) {
  lasts([&] {
    rename(from, to, error);
    // Of a folder with an open file in it, Windows says only that access is denied.
    return error == std::errc::permission_denied || error == std::errc::device_or_resource_busy;
  });
}

void rename_patiently(const Path& from, const Path& to) {
  std::error_code error;
  rename_patiently(from, to, error);
  if (error) throw std::filesystem::filesystem_error("cannot rename", from, to, error);
}

bool stays_in_use(const Path& file) {
  return lasts([&] { return is_in_use(file); });
}

}  // namespace cudnnshim::os
