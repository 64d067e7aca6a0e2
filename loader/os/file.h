// A file that the log or the trace writes to.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "loader/os/os.h"
#include "loader/os/thread.h"

namespace cudnnshim::os {

// While one lives, this thread's writes raise no signal and cannot cancel it, and no handler of the
// host's can jump out of them. With `may_wait`, people can still end or stop a program that has no
// handler for that.
class Uninterrupted {
 public:
  explicit Uninterrupted(bool may_wait);
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();

 private:
  [[maybe_unused]] std::array<uint64_t, 16> mask_before_{};
  std::optional<OwnWork> own_work_;
};

// The host may close our descriptor, and get its number for a file of its own. So each use checks
// it, and opens the same file again if need be. Any thread may do so, with no lock or allocation.
class File {
 public:
  enum class Writes { at_the_end, anywhere };

  File() = default;  // Whatever the host has as stderr.
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();
  // Null when it cannot be opened.
  static std::unique_ptr<File> open(const Path& absolute_file, Writes writes);

  [[nodiscard]] bool is_terminal() const;
  // Whether it is a regular file that open() gave.
  [[nodiscard]] bool is_regular() const { return is_regular_; }

  // A few operations in a row, which must be Uninterrupted. All fail when the file is gone.
  class Use {
   public:
    explicit Use(const File& file);

    // Returns how much it wrote. It waits for a slow reader.
    [[nodiscard]] size_t append(std::string_view text) const;

    // The rest is for regular files. The lock is against other processes.
    void lock() const;
    void unlock() const;
    [[nodiscard]] uint64_t size() const;
    [[nodiscard]] std::string_view read_at(uint64_t offset, std::span<char> room) const;
    [[nodiscard]] bool write_at(uint64_t offset, std::string_view text) const;
    void cut_to(uint64_t size) const;

   private:
    intptr_t handle_;
    [[maybe_unused]] bool is_regular_;
  };

 private:
  static constexpr intptr_t standard_error = 2;  // No handle on Windows has this value.

  [[nodiscard]] bool is_behind(intptr_t handle) const;

  mutable std::atomic<intptr_t> handle_{standard_error};
  bool is_regular_ = false;
  Path path_;
  [[maybe_unused]] int flags_ = 0;
  [[maybe_unused]] std::array<uint64_t, 2> identity_{};
};

}  // namespace cudnnshim::os
