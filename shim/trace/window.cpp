#include "shim/trace/window.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "shim/base/call_text.h"
#include "shim/trace/json_file.h"
#include "shim/trace/this_thread.h"

namespace cudnnshim::trace {
namespace {

// A window is a quarter of what has been written alone, so little of a shared file stays blank.
constexpr uint64_t least_written_alone = 64 << 10;
constexpr uint64_t most_room = 256 << 10;

// The tab tells a window from other text. While an event is being stored the seal is blank, so that
// a kill leaves a cut event with nothing after it. Perfetto accepts only that.
using Seal = uint32_t;
constexpr std::string_view json_seal = " \t]\n";
constexpr std::string_view text_seal = "  \t\n";
constexpr std::string_view open_seal = "    ";

// Another process writes over the bracket at any moment, which must then stay as it is.
bool exchange_seal(char* seal, std::string_view from, std::string_view to) {
  auto expected = value_at<Seal>(from.data());
  return __atomic_compare_exchange_n(reinterpret_cast<Seal*>(seal), &expected,
                                     value_at<Seal>(to.data()), false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

// Unlike memcpy it leaves a start of the text, wherever it is stopped.
void store_in_order(char* to, std::string_view text) {
  constexpr size_t step = 16;
  const auto store = [&](size_t from, size_t size) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(to + from, &text[from], size);
  };
  if (text.size() < step) {
    for (size_t done = 0; done < text.size(); ++done) store(done, 1);
    return;
  }
  for (size_t end = step; end < text.size(); end += step) {
    // Perfetto gives up a whole file whose last number has blanks after its point.
    if (text[end - 1] == '.' && end > step) --end;
    store(end - step, step);
  }
  store(text.size() - step, step);
}

}  // namespace

bool Window::try_add(std::string_view lines) {
  if (lines.size() > staged_.size() || !try_hold()) return false;
  const bool is_added =
      !is_given_up_ && store({staged_.data(), lines.copy(staged_.data(), lines.size())});
  unlock();
  return is_added;
}

bool Window::try_hold() {
  const unsigned own = this_thread().serial;
  for (int i = 0; i < 200; ++i) {
    unsigned holder = holder_.load(std::memory_order_relaxed);
    if (holder == nobody && holder_.compare_exchange_strong(holder, own)) return true;
  }
  return false;
}

bool Window::try_lock() {
  if (is_given_up_) return false;
  for (int i = 0; i < 5000 && holder_ != this_thread().serial; ++i) {
    if (try_hold()) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  give_up();
  return false;
}

// The holder may yet go on. So the mapping stays, and it gets the same bytes from both.
void Window::give_up() {
  is_given_up_ = true;
  if (const size_t size = storing_size_) store_in_order(storing_at_, {staged_.data(), size});
  if (is_json_ && seal_ != nullptr) exchange_seal(seal_, open_seal, json_seal);
}

bool Window::add(const os::File::Use& file, std::string_view lines) {
  return is_open() && file.size() == file_size_ && store(lines);
}

bool Window::store(std::string_view lines) {
  if (lines.size() > static_cast<size_t>(seal_ - next_)) return false;
  const bool is_ours = is_json_ ? exchange_seal(seal_, json_seal, open_seal)
                                : std::string_view(seal_, sizeof(Seal)) == text_seal;
  if (!is_ours) return false;
  storing_at_.store(next_, std::memory_order_relaxed);
  storing_size_.store(lines.size(), std::memory_order_release);
  store_in_order(next_, lines);
  storing_size_.store(0, std::memory_order_release);
  if (is_json_) exchange_seal(seal_, open_seal, json_seal);
  if (mapping_.leads_nowhere()) return false;
  next_ += lines.size();
  written_alone_ += lines.size();
  return true;
}

bool Window::make_room(const os::File::Use& file, size_t needed) {
  if (written_alone_ < least_written_alone || file.size() != file_size_) return false;
  // With enough room, add() has failed for another reason.
  if (is_open() && needed <= static_cast<size_t>(seal_ - next_)) return false;
  const uint64_t start = end_of_lines();
  const uint64_t room = needed + std::min(written_alone_ / 4, most_room);
  const uint64_t end = (start + room) / sizeof(Seal) * sizeof(Seal);
  // Text is only ever appended. The next lines go over the seal that is left behind.
  const uint64_t kept = !is_json_ ? 0 : is_open() ? sizeof(Seal) : json_ending.size();
  const bool is_written = write_blanks(file, file_size_ - kept, end);
  file.set_mark(file_size_, false);
  const uint64_t size = file.size();
  next_ = seal_ = nullptr;
  if (is_written && size == end) next_ = mapping_.map(file, start, end);
  if (!is_open()) {
    mapping_.unmap();
    // The disk is full, say. Any other size is the work of someone who does not take the lock.
    if (size >= file_size_ && (is_written ? size == end : size < end)) cut_after(file, start);
    written_alone_ = 0;
    return false;
  }
  seal_ = next_ + (end - start) - sizeof(Seal);
  file_size_ = end;
  file.set_mark(end, true);
  return true;
}

void Window::close(const os::File::Use& file) {
  if (!is_open()) return;
  const uint64_t lines_end = end_of_lines();
  forget();
  file.set_mark(file_size_, false);
  std::array<char, sizeof(Seal)> last{};
  const std::string_view seal = file.read_at(file_size_ - last.size(), last);
  const bool is_ours = seal == (is_json_ ? json_seal : text_seal) && file.size() == file_size_;
  if (is_ours) cut_after(file, lines_end);
}

void Window::note_written(const os::File::Use& file, size_t size) {
  const uint64_t expected = file_size_ + size;
  file_size_ = file.size();
  written_alone_ = file_size_ == expected ? written_alone_ + size : 0;
}

void Window::start_in_child() {
  forget();
  storing_size_ = 0;
  unlock();
}

void Window::forget() {
  mapping_.unmap();
  next_ = seal_ = nullptr;
  written_alone_ = 0;
}

bool Window::ends_json_file(const os::File::Use& file, uint64_t size) {
  // First, because the seal of one whose owner lives can change while it is read.
  if (file.has_mark_of_another(size)) return true;
  std::array<char, sizeof(Seal)> room{};
  const std::string_view last = size >= room.size() ? file.read_at(size - room.size(), room) : "";
  return last == json_seal || last == " \t,\n";
}

std::string_view Window::ending() const { return is_json_ ? json_ending : ""; }

uint64_t Window::end_of_lines() const {
  return file_size_ - (is_open() ? seal_ - next_ + sizeof(Seal) : ending().size());
}

// Written, and not just made longer: a NUL is no text, and a store into a hole needs disk space.
bool Window::write_blanks(const os::File::Use& file, uint64_t from, uint64_t to) {
  const size_t size = to - from;
  if (blanks_.size() < size) {
    blanks_.assign(size, ' ').append(is_json_ ? json_seal : text_seal);
  }
  const std::string_view blanks = std::string_view(blanks_).substr(blanks_.size() - size);
  return is_json_ ? file.write_at(from, blanks) : file.append(blanks) == blanks.size();
}

// In this order a kill leaves at worst no bracket.
void Window::cut_after(const os::File::Use& file, uint64_t lines_end) {
  file_size_ = lines_end + ending().size();
  file.cut_to(file_size_);
  if (is_json_ && file.size() == file_size_) static_cast<void>(file.write_at(lines_end, ending()));
}

}  // namespace cudnnshim::trace
