// Offsets and numbers are those of the ELF-64 object file format, and of GNU's hash table.
#include <algorithm>

#include "loader/formats/library_file.h"

namespace cudnnshim::loader {
namespace elf {
namespace {

#ifdef __aarch64__
constexpr uint16_t own_machine = 183;
#else
constexpr uint16_t own_machine = 62;
#endif
constexpr uint64_t most_dynamic_entries = 4096;
constexpr uint64_t longest_path = 256 << 10;  // TensorFlow's is over 20 KB.
constexpr uint32_t longest_chain = 4096;

enum SegmentType : uint32_t { load_segment = 1, dynamic_segment = 2, interpreter_segment = 3 };
enum Tag : uint64_t {
  end_tag = 0,
  needed_tag = 1,
  old_hash_tag = 4,
  strings_tag = 5,
  symbols_tag = 6,
  name_tag = 14,
  rpath_tag = 15,
  runpath_tag = 29,
  hash_tag = 0x6FFFFEF5,
  defined_versions_tag = 0x6FFFFFFC,
  needed_versions_tag = 0x6FFFFFFE,
};

struct Segment {
  uint32_t type, flags;
  uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct Section {
  uint32_t name, type;
  uint64_t flags, address, offset, size;
  uint32_t link, info;
  uint64_t alignment, entry_size;
};

struct DynamicEntry {
  uint64_t tag, value;
};

struct Symbol {
  uint32_t name;
  uint8_t info, other;
  uint16_t section;
  uint64_t address, size;
};

struct HashHeader {
  uint32_t buckets, first_symbol, filter_words, filter_shift;
};

// Each is a link of a chain, and `first` and `next` count from its own start.
struct DefinedVersion {
  uint16_t revision, flags, index, count;
  uint32_t hash, first, next;
};

struct VersionedLibrary {
  uint16_t revision, count;
  uint32_t name, first, next;
};

struct NeededVersion {
  uint32_t hash;
  uint16_t flags, index;
  uint32_t name, next;
};

class Elf final : public Image {
 public:
  explicit Elf(BoundedFile& file) : file_(file) {
    read_segments();
    read_dynamic();
    strings_ = table(strings_tag).value_or(0);
    symbols_ = table(symbols_tag).value_or(0);
    if (strings_ == 0 || symbols_ == 0) throw BadFile("it has no symbols", Defect::no_library);
    for (const auto& [tag, text] : {std::pair(rpath_tag, &rpath), {runpath_tag, &runpath}}) {
      const auto entry = std::ranges::find(dynamic_, tag, &DynamicEntry::tag);
      if (entry != dynamic_.end()) *text = file.name(strings_ + entry->value, longest_path);
    }
    for (const DynamicEntry& entry : dynamic_) {
      if (entry.tag == name_tag) name = file.name(strings_ + entry.value);
      if (entry.tag == needed_tag) needed.push_back(file.name(strings_ + entry.value));
    }
    is_program = has_interpreter_ && name.empty();
  }

  std::optional<uint64_t> exported(std::string_view symbol) override {
    if (const auto hashes = table(hash_tag)) return look_up(*hashes, symbol);
    if (const auto hashes = table(old_hash_tag)) return look_up_old(*hashes, symbol);
    return std::nullopt;
  }

  [[nodiscard]] uint64_t offset_of(uint64_t address) const override {
    for (const Segment& segment : segments_) {
      if (segment.type == load_segment && address - segment.address < segment.file_size) {
        return segment.offset + (address - segment.address);
      }
    }
    throw BadFile("it is damaged");
  }

  std::optional<Range> section(std::string_view wanted) override {
    const std::vector<Section> all = sections();
    const auto names = file_.number<uint16_t>(62);
    if (names >= all.size()) return std::nullopt;
    for (const Section& each : all) {
      if (file_.name(all[names].offset + each.name) == wanted) return Range{each.offset, each.size};
    }
    return std::nullopt;
  }

  std::vector<std::string> imports(std::string_view start) override {
    return symbols(start, false);
  }
  std::vector<std::string> exports(std::string_view start) override { return symbols(start, true); }

  std::optional<Range> constants() override { return section(".rodata"); }

  SymbolVersions versions() override {
    constexpr uint16_t weak = 2;
    SymbolVersions all;
    follow<DefinedVersion>(table(defined_versions_tag), [&](uint64_t at, auto& each) {
      all.defined.push_back(file_.name(strings_ + file_.number<uint32_t>(at + each.first)));
    });
    follow<VersionedLibrary>(table(needed_versions_tag), [&](uint64_t at, auto& library) {
      follow<NeededVersion>(at + library.first, [&](uint64_t /*at*/, auto& each) {
        if ((each.flags & weak) != 0 || all.needed.size() == longest_chain) return;
        all.needed.emplace_back(file_.name(strings_ + library.name),
                                file_.name(strings_ + each.name));
      });
    });
    return all;
  }

  bool has_payload() override {
    constexpr uint32_t without_bytes = 8;
    const std::vector<Section> all = sections();
    uint64_t end = file_.number<uint64_t>(40) + all.size() * sizeof(Section);
    for (const Section& each : all) {
      if (each.type != without_bytes) end = std::max(end, each.offset + each.size);
    }
    for (const Segment& each : segments_) end = std::max(end, each.offset + each.file_size);
    constexpr uint64_t most_padding = 64 << 10;
    if (file_.size() <= end) return false;
    return file_.size() - end > most_padding ||
           file_.bytes(end, file_.size() - end).find_first_not_of('\0') != std::string::npos;
  }

 private:
  std::vector<Section> sections() {
    return file_.table<Section>(file_.number<uint64_t>(40), file_.number<uint16_t>(60));
  }

  template <class Link, class Visit>
  void follow(std::optional<uint64_t> start, Visit visit) {
    constexpr int most_versions = 256;
    uint64_t at = start.value_or(0);
    for (int i = 0; start && i < most_versions; ++i) {
      const auto link = file_.number<Link>(at);
      visit(at, link);
      if (link.next == 0) break;
      at += link.next;
    }
  }

  std::vector<std::string> symbols(std::string_view start, bool are_defined) {
    std::vector<std::string> names;
    const Range all = section(".dynsym").value_or(Range{});
    const std::string table = file_.bytes(all.offset, all.size);
    for (size_t at = 0; at + sizeof(Symbol) <= table.size(); at += sizeof(Symbol)) {
      Symbol symbol{};
      std::memcpy(&symbol, &table[at], sizeof symbol);
      if ((symbol.section != 0) != are_defined) continue;
      std::string text = file_.name(strings_ + symbol.name);
      if (text.starts_with(start)) names.push_back(std::move(text));
    }
    return names;
  }

  void read_segments() {
    if (file_.bytes(0, 4) != "\177ELF")
      throw BadFile("it is not a shared library", Defect::no_library);
    if (file_.number<uint8_t>(4) != 2) throw BadFile("it is a 32-bit library", Defect::foreign);
    if (file_.number<uint16_t>(18) != own_machine)
      throw BadFile("it is for another processor", Defect::foreign);
    segments_ = file_.table<Segment>(file_.number<uint64_t>(32), file_.number<uint16_t>(56));
    for (const Segment& segment : segments_) file_.require(segment.offset, segment.file_size);
    // A library that can also be run has an interpreter too, and then it has a name.
    has_interpreter_ = std::ranges::count(segments_, interpreter_segment, &Segment::type) != 0;
  }

  void read_dynamic() {
    const auto segment = std::ranges::find(segments_, dynamic_segment, &Segment::type);
    if (segment == segments_.end()) throw BadFile("it is not a shared library", Defect::no_library);
    const uint64_t count =
        std::min(segment->file_size / sizeof(DynamicEntry), most_dynamic_entries);
    dynamic_ = file_.table<DynamicEntry>(segment->offset, static_cast<uint16_t>(count));
    dynamic_.erase(std::ranges::find(dynamic_, end_tag, &DynamicEntry::tag), dynamic_.end());
  }

  [[nodiscard]] std::optional<uint64_t> table(Tag tag) const {
    const auto entry = std::ranges::find(dynamic_, tag, &DynamicEntry::tag);
    return entry != dynamic_.end() ? std::optional(offset_of(entry->value)) : std::nullopt;
  }

  uint32_t word(uint64_t table, uint64_t index) {
    return file_.number<uint32_t>(table + index * sizeof(uint32_t));
  }

  std::optional<uint64_t> defined_as(uint64_t index, std::string_view wanted) {
    const auto symbol = file_.number<Symbol>(symbols_ + index * sizeof(Symbol));
    const bool matches = symbol.section != 0 && file_.name(strings_ + symbol.name) == wanted;
    return matches ? std::optional(symbol.address) : std::nullopt;
  }

  std::optional<uint64_t> look_up(uint64_t hashes, std::string_view symbol) {
    uint32_t hash = 5381;
    for (const char c : symbol) hash = hash * 33 + static_cast<uint8_t>(c);
    const auto header = file_.number<HashHeader>(hashes);
    if (header.buckets == 0) return std::nullopt;
    const uint64_t buckets = hashes + sizeof header + header.filter_words * sizeof(uint64_t);
    const uint64_t first = word(buckets, hash % header.buckets);
    if (first < header.first_symbol) return std::nullopt;
    for (uint64_t index = first; index < first + longest_chain; ++index) {
      // A hash whose lowest bit marks the end of the chain.
      const uint32_t link = word(buckets, header.buckets + index - header.first_symbol);
      if ((link | 1) == (hash | 1)) {
        if (const auto address = defined_as(index, symbol)) return address;
      }
      if ((link & 1) != 0) break;
    }
    return std::nullopt;
  }

  std::optional<uint64_t> look_up_old(uint64_t hashes, std::string_view symbol) {
    uint32_t hash = 0;
    for (const char c : symbol) {
      hash = (hash << 4) + static_cast<uint8_t>(c);
      hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    const uint64_t buckets = word(hashes, 0);
    uint32_t index = buckets != 0 ? word(hashes, 2 + hash % buckets) : 0;
    for (uint32_t step = 0; index != 0 && step < longest_chain; ++step) {
      if (const auto address = defined_as(index, symbol)) return address;
      index = word(hashes, 2 + buckets + index);
    }
    return std::nullopt;
  }

  BoundedFile& file_;
  std::vector<Segment> segments_;
  std::vector<DynamicEntry> dynamic_;
  bool has_interpreter_ = false;
  uint64_t strings_ = 0;
  uint64_t symbols_ = 0;
};

}  // namespace
}  // namespace elf

std::unique_ptr<Image> read_elf(BoundedFile& file) { return std::make_unique<elf::Elf>(file); }

}  // namespace cudnnshim::loader
