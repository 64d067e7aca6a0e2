// Reads pieces of a file that nobody vouches for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

namespace cudnnshim::loader {

struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Range {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Every read is checked against the file's size and throws BadFile. Numbers are little-endian.
class BoundedFile {
 public:
  static constexpr uint64_t largest_read = 64 << 20;

  explicit BoundedFile(std::istream& stream)
      : stream_(stream), size_(static_cast<uint64_t>(stream.seekg(0, std::ios::end).tellg())) {
    if (!stream) throw BadFile("it cannot be read");
  }

  [[nodiscard]] uint64_t size() const { return size_; }

  void require(uint64_t offset, uint64_t length) const {
    if (offset > size_ || length > size_ - offset) throw BadFile("it is cut short");
  }

  std::string bytes(uint64_t offset, uint64_t length) {
    require(offset, length);
    if (length > largest_read) throw BadFile("a table in it is larger than 64 MiB");
    std::string data(length, '\0');
    stream_.seekg(static_cast<std::streamoff>(offset));
    if (!stream_.read(data.data(), static_cast<std::streamsize>(length))) {
      throw BadFile("it cannot be read");
    }
    return data;
  }

  template <class Number>
  Number number(uint64_t offset) {
    Number value{};
    std::memcpy(&value, bytes(offset, sizeof value).data(), sizeof value);
    return value;
  }

  template <class Entry>
  std::vector<Entry> table(uint64_t offset, uint16_t count) {
    const std::string data = bytes(offset, count * sizeof(Entry));
    std::vector<Entry> entries(count);
    if (count != 0) std::memcpy(entries.data(), data.data(), data.size());
    return entries;
  }

  // A zero-terminated name.
  std::string name(uint64_t offset) {
    constexpr uint64_t longest_name = 256;
    require(offset, 1);
    const std::string text = bytes(offset, std::min(longest_name, size_ - offset));
    return text.substr(0, text.find('\0'));
  }

 private:
  std::istream& stream_;
  uint64_t size_;
};

}  // namespace cudnnshim::loader
