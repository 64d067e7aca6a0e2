// Blank room at the end of the trace's file, which is mapped, so that a line there needs no system
// call and still outlives a kill. A process has one only while it is the file's only writer:
// another just goes on after it, and so takes it away.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include "loader/os/file.h"

namespace cudnnshim::trace {

class Window {
 public:
  explicit Window(bool is_json) : is_json_(is_json) {}

  // For any thread, and a signal handler may interrupt it or jump out of it. False when there is no
  // room for them, or the file has changed, or another thread holds it for long.
  bool try_add(std::string_view lines);

  // What follows needs it held, by a thread that is Uninterrupted. False for good once a thread has
  // not come back from try_add(), whose line is then completed.
  [[nodiscard]] bool try_lock();
  void unlock() { holder_.store(nobody, std::memory_order_release); }

  [[nodiscard]] bool is_open() const { return next_ != nullptr; }
  // Unlike try_add(), it looks at the file's size first.
  bool add(const os::File::Use& file, std::string_view lines);

  // These three need the file's lock too. The first opens or extends it, if this process has been
  // the only writer for long enough.
  bool make_room(const os::File::Use& file, size_t needed);
  // Takes the room that is left off the file, unless something follows it.
  void close(const os::File::Use& file);
  // After so many bytes have been added in the ordinary way.
  void note_written(const os::File::Use& file, size_t size);

  // The rest needs nothing held. A forked child leaves the file as it is.
  void start_in_child();
  bool repair(const void* address) { return mapping_.repair(address); }

  // Whether it ends in a window with no event that a kill has cut. The next event then belongs in
  // place of the last two bytes.
  static bool ends_json_file(const os::File::Use& file, uint64_t size);

 private:
  static constexpr unsigned nobody = 0;

  bool try_hold();
  void give_up();
  bool store(std::string_view lines);
  void forget();
  [[nodiscard]] std::string_view ending() const;
  [[nodiscard]] uint64_t end_of_lines() const;
  [[nodiscard]] bool write_blanks(const os::File::Use& file, uint64_t from, uint64_t to);
  void cut_after(const os::File::Use& file, uint64_t lines_end);

  const bool is_json_;
  os::Mapping mapping_;
  std::string blanks_;
  char* next_ = nullptr;
  char* seal_ = nullptr;                  // The file's last four bytes.
  uint64_t file_size_ = 0;                // As this process has left it.
  uint64_t written_alone_ = 0;            // Since someone else last changed the file.
  std::atomic<unsigned> holder_{nobody};  // A thread's serial number.
  std::atomic<bool> is_given_up_{false};
  // What try_add() is storing, so that another can complete it.
  std::array<char, 4096> staged_{};
  std::atomic<char*> storing_at_{nullptr};
  std::atomic<size_t> storing_size_{0};
};

}  // namespace cudnnshim::trace
