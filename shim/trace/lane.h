// Lines that wait to be written. Adding takes no lock, so threads do not hold each other up.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

namespace cudnnshim::trace {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): untouched text takes no memory.
class alignas(64) Lane {
 public:
  static constexpr size_t capacity = 64 << 10;

  // False when it is full, or another thread is adding.
  bool try_add(std::string_view lines) {
    if (is_taken_.exchange(true, std::memory_order_acquire)) return false;
    const size_t end = end_.load(std::memory_order_relaxed);
    const bool fits = lines.size() <= capacity - end;
    if (fits)
      end_.store(end + lines.copy(text_.data() + end, lines.size()), std::memory_order_release);
    is_taken_.store(false, std::memory_order_release);
    return fits;
  }

  // For one thread at a time. It does not wait for one that is adding, which may never go on.
  template <class Write>
  void drain(Write write) {
    const size_t end = end_.load(std::memory_order_acquire);
    if (end == written_) return;
    write(std::string_view(&text_[written_], end - written_));
    written_ = end;
    if (is_taken_.exchange(true, std::memory_order_acquire)) return;
    if (end_ == written_) end_ = written_ = 0;
    is_taken_.store(false, std::memory_order_release);
  }

 private:
  std::atomic<bool> is_taken_{false};
  std::atomic<size_t> end_{0};
  size_t written_ = 0;
  std::array<char, capacity> text_;
};

}  // namespace cudnnshim::trace
