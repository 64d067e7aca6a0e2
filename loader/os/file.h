// A file that the log or the trace appends to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "loader/os/os.h"

namespace cudnnshim::os {

// Never closed, except to be replaced. Writes return false on failure, and raise no signal.
class File {
 public:
  static File standard_error() { return File(2); }
  static std::optional<File> open(const Path& path);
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

}  // namespace cudnnshim::os
