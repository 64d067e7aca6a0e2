// Offsets and numbers are those of the ELF-64 object file format.
#include <algorithm>

#include "loader/library_file.h"

namespace cudnnshim::loader {
namespace {

#ifdef __aarch64__
constexpr uint16_t own_machine = 183;
#else
constexpr uint16_t own_machine = 62;
#endif
constexpr uint64_t most_dynamic_entries = 4096;

enum SegmentType : uint32_t { load_segment = 1, dynamic_segment = 2 };
enum Tag : uint64_t { end_tag = 0, needed_tag = 1, strings_tag = 5, size_tag = 10, name_tag = 14 };

struct Segment {
  uint32_t type, flags;
  uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct DynamicEntry {
  uint64_t tag, value;
};

std::vector<Segment> read_segments(BoundedFile& file) {
  if (file.bytes(0, 4) != "\177ELF") throw BadFile("it is not a shared library");
  if (file.number<uint8_t>(4) != 2) throw BadFile("it is a 32-bit library");
  if (file.number<uint16_t>(18) != own_machine) throw BadFile("it is for another processor");
  const auto table = file.number<uint64_t>(32);
  std::vector<Segment> segments(file.number<uint16_t>(56));
  for (size_t i = 0; i < segments.size(); ++i) {
    segments[i] = file.number<Segment>(table + i * sizeof(Segment));
    file.require(segments[i].offset, segments[i].file_size);
  }
  return segments;
}

std::vector<DynamicEntry> read_dynamic(BoundedFile& file, const std::vector<Segment>& segments) {
  const auto segment = std::ranges::find(segments, dynamic_segment, &Segment::type);
  if (segment == segments.end()) throw BadFile("it is not a shared library");
  std::vector<DynamicEntry> entries;
  const uint64_t count = std::min(segment->file_size / sizeof(DynamicEntry), most_dynamic_entries);
  for (uint64_t i = 0; i < count; ++i) {
    const auto entry = file.number<DynamicEntry>(segment->offset + i * sizeof(DynamicEntry));
    if (entry.tag == end_tag) break;
    entries.push_back(entry);
  }
  return entries;
}

uint64_t value_of(const std::vector<DynamicEntry>& entries, Tag tag) {
  const auto entry = std::ranges::find(entries, tag, &DynamicEntry::tag);
  if (entry == entries.end()) throw BadFile("it has no symbol names");
  return entry->value;
}

uint64_t offset_of(const std::vector<Segment>& segments, uint64_t address) {
  for (const Segment& segment : segments) {
    if (segment.type == load_segment && address - segment.address < segment.file_size) {
      return segment.offset + (address - segment.address);
    }
  }
  throw BadFile("it is damaged");
}

}  // namespace

LibraryFile read_elf(BoundedFile& file) {
  const std::vector<Segment> segments = read_segments(file);
  const std::vector<DynamicEntry> entries = read_dynamic(file, segments);
  const uint64_t strings = offset_of(segments, value_of(entries, strings_tag));

  LibraryFile library;
  library.symbol_names = file.bytes(strings, value_of(entries, size_tag));
  for (const DynamicEntry& entry : entries) {
    if (entry.tag == name_tag) library.name = file.name(strings + entry.value);
    if (entry.tag == needed_tag) library.needed.push_back(file.name(strings + entry.value));
  }
  return library;
}

}  // namespace cudnnshim::loader
