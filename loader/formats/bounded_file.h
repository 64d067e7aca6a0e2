// Reads pieces of a file that nobody vouches for.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <istream>
#include <string>
#include <vector>

#include "loader/formats/problem.h"

namespace cudnnshim::loader {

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
    if (!stream) throw BadFile(forbidden_reason, Defect::unreadable);
  }

  [[nodiscard]] uint64_t size() const { return size_; }

  void require(uint64_t offset, uint64_t length) const {
    if (offset > size_ || length > size_ - offset) throw BadFile("it is truncated");
  }

  std::string bytes(uint64_t offset, uint64_t length) {
    require(offset, length);
    if (length > largest_read) throw BadFile("a table in it is larger than 64 MiB");
    const uint64_t start = offset / block_size * block_size;
    if (offset + length > start + block_size) return read(offset, length);
    // Most reads are a few bytes near an earlier one, and a stream drops its buffer at every seek.
    Block& block = blocks_[start / block_size % blocks_.size()];
    if (block.data.empty() || block.start != start) {
      block = {start, read(start, std::min(block_size, size_ - start))};
    }
    return block.data.substr(offset - start, length);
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
  std::string name(uint64_t offset, uint64_t longest_name = 256) {
    require(offset, 1);
    constexpr uint64_t usual_length = 256;
    std::string text = bytes(offset, std::min({usual_length, longest_name, size_ - offset}));
    if (text.find('\0') == std::string::npos) {
      text = bytes(offset, std::min(longest_name, size_ - offset));
    }
    return text.substr(0, text.find('\0'));
  }

 private:
  static constexpr uint64_t block_size = 4096;

  struct Block {
    uint64_t start = 0;
    std::string data;
  };

  std::string read(uint64_t offset, uint64_t length) {
    std::string data(length, '\0');
    stream_.seekg(static_cast<std::streamoff>(offset));
    if (!stream_.read(data.data(), static_cast<std::streamsize>(length))) {
      throw BadFile("it cannot be read", Defect::unreadable);
    }
    return data;
  }

  std::istream& stream_;
  uint64_t size_;
  std::array<Block, 13> blocks_;
};

}  // namespace cudnnshim::loader
