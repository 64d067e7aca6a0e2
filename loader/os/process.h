// What the shim needs from the operating system, besides loading and the guard's handlers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "loader/os.h"

namespace cudnnshim::system {

int process_id();
int thread_id();

// Runs in each child that a fork makes from now on.
void in_forked_child(void (*function)());

// Whether exit has gone as far as what was set up before the first call of watch_for_exit().
bool is_exiting();
void watch_for_exit();

// Whether all of these bytes can be read. It does not fault.
bool is_readable(const void* address, size_t size);

struct Location {
  std::array<char, 1024> file{'?'};
  uintptr_t offset = 0;
};
// It does not allocate.
Location locate(const void* code);

// Never closed, except to be replaced. Writes return false on failure, and raise no signal.
class File {
 public:
  static File standard_error() { return File(2); }
  static std::optional<File> open(const os::Path& path);
  void close() const;

  [[nodiscard]] bool is_terminal() const;
  [[nodiscard]] bool append(std::string_view text) const;

  // Whether it is a regular file that open() gave. Only those can do the rest.
  [[nodiscard]] bool is_regular() const;
  // Against other processes.
  void lock() const;
  void unlock() const;
  // Removes the file's last bytes if they are these. Returns whether it did.
  [[nodiscard]] bool remove_ending(std::string_view ending) const;

 private:
  explicit File(intptr_t handle) : handle_(handle) {}

  intptr_t handle_;
};

}  // namespace cudnnshim::system
