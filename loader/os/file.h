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

  // Whether the host has made this a thread that a fault in a mapping would kill past all handlers.
  [[nodiscard]] bool has_faults_blocked() const;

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

  // Whether it is a regular file that open() gave.
  [[nodiscard]] bool is_regular() const { return is_regular_; }
  // Whether it is also on a disk of this machine's, and neither stdout nor stderr.
  [[nodiscard]] bool is_mappable() const { return is_mappable_; }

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

    // A mark is a number that other processes can see on the file while this one lives.
    void set_mark(uint64_t number, bool is_set) const;
    [[nodiscard]] bool has_mark_of_another(uint64_t number) const;

   private:
    friend class Mapping;

    intptr_t handle_;
    [[maybe_unused]] bool is_regular_;
  };

 private:
  static constexpr intptr_t standard_error = 2;  // No handle on Windows has this value.

  [[nodiscard]] bool is_behind(intptr_t handle) const;

  mutable std::atomic<intptr_t> handle_{standard_error};
  bool is_regular_ = false;
  bool is_mappable_ = false;
  Path path_;
  [[maybe_unused]] int flags_ = 0;
  [[maybe_unused]] std::array<uint64_t, 2> identity_{};
};

// A part of a file, as memory. What is stored there is in the file, however the process ends.
class Mapping {
 public:
  // In place of the last. Null when it cannot be done. All these bytes must have been written.
  char* map(const File::Use& file, uint64_t from, uint64_t to);
  void unmap();

  // On Linux a store faults if someone has shortened the file. For a handler of that: if the
  // address is in here, memory that leads nowhere takes the file's place.
  bool repair(const void* address);
  [[nodiscard]] bool leads_nowhere() const { return leads_nowhere_; }

 private:
  // Every system can start one at a multiple of this.
  static constexpr uint64_t alignment = 64 << 10;

  std::atomic<char*> start_{nullptr};
  std::atomic<size_t> size_{0};
  std::atomic<bool> leads_nowhere_{false};
};

}  // namespace cudnnshim::os
