// Offsets and numbers are those of the PE32+ format.
#include <array>

#include "loader/formats/library_file.h"

namespace cudnnshim::loader {
namespace pe {
namespace {

#if defined(__aarch64__) || defined(_M_ARM64)
constexpr uint16_t own_machine = 0xAA64;
#else
constexpr uint16_t own_machine = 0x8664;
#endif
constexpr uint16_t x86_machine = 0x14C;
constexpr uint16_t dll_flag = 0x2000;
constexpr uint16_t most_sections = 96;
constexpr uint64_t most_imports = 1024;
constexpr uint64_t most_symbols = 100'000;
constexpr uint64_t most_resource_bytes = 64 << 10;

struct Section {
  std::array<char, 8> name;
  uint32_t memory_size, address, file_size, offset;
  std::array<uint32_t, 4> unused;
};

struct Directory {
  uint32_t address, size;
};

struct Exports {
  std::array<uint32_t, 3> unused;
  uint32_t name, first_ordinal, address_count, name_count, addresses, names, ordinals;
};

struct Import {
  uint32_t symbols;
  std::array<uint32_t, 2> unused;
  uint32_t name, addresses;
};

class Pe final : public Image {
 public:
  explicit Pe(BoundedFile& file) : file_(file) {
    const uint64_t optional_header = read_sections();
    if (const auto exports = file.number<Directory>(optional_header + 112); exports.size != 0) {
      exports_ = file.number<Exports>(offset_of(exports.address));
      name = file.name(offset_of(exports_.name));
    }
    const auto imports = file.number<Directory>(optional_header + 120);
    for (uint64_t i = 0; imports.size != 0 && i < most_imports; ++i) {
      const auto entry = element<Import>(imports.address, i);
      if (entry.name == 0) break;
      needed.push_back(file.name(offset_of(entry.name)));
      symbol_tables_.push_back(entry.symbols != 0 ? entry.symbols : entry.addresses);
    }
  }

  // The names are sorted.
  std::optional<uint64_t> exported(std::string_view symbol) override {
    for (uint64_t low = 0, high = exports_.name_count; low < high;) {
      const uint64_t middle = (low + high) / 2;
      const std::string found = file_.name(offset_of(element<uint32_t>(exports_.names, middle)));
      if (found == symbol) {
        return element<uint32_t>(exports_.addresses, element<uint16_t>(exports_.ordinals, middle));
      }
      if (found < symbol) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] uint64_t offset_of(uint64_t address) const override {
    for (const Section& each : sections_) {
      if (address - each.address < each.file_size) return each.offset + (address - each.address);
    }
    throw BadFile("it is damaged");
  }

  std::optional<Range> section(std::string_view wanted) override {
    for (const Section& each : sections_) {
      const std::string_view field(each.name.data(), each.name.size());
      if (field.substr(0, field.find('\0')) == wanted.substr(0, field.size())) {
        return Range{each.offset, each.file_size};
      }
    }
    return std::nullopt;
  }

  std::optional<Range> constants() override { return section(".rdata"); }

  std::vector<std::string> imports(std::string_view start) override {
    std::vector<std::string> names;
    uint64_t budget = most_symbols;
    for (const uint32_t table : symbol_tables_) {
      for (uint64_t i = 0; budget != 0; ++i, --budget) {
        const auto symbol = element<int64_t>(table, i);
        if (symbol == 0) break;
        if (symbol < 0) continue;  // By ordinal.
        std::string text = file_.name(offset_of(static_cast<uint64_t>(symbol)) + sizeof(uint16_t));
        if (text.starts_with(start)) names.push_back(std::move(text));
      }
    }
    return names;
  }

  std::vector<std::string> exports(std::string_view start) override {
    std::vector<std::string> names;
    for (uint64_t i = 0; i < std::min<uint64_t>(exports_.name_count, most_symbols); ++i) {
      std::string text = file_.name(offset_of(element<uint32_t>(exports_.names, i)));
      if (text.starts_with(start)) names.push_back(std::move(text));
    }
    return names;
  }

  // The FileVersion string of the resources. Both it and its key are ASCII, stored as UTF-16.
  std::string label() override {
    const auto resources = section(".rsrc");
    if (!resources || resources->size > most_resource_bytes) return {};
    const std::string wide = file_.bytes(resources->offset, resources->size);
    std::string text;
    for (size_t i = 0; i < wide.size(); i += 2) text += wide[i];
    const size_t start = text.find_first_not_of('\0', end_of("FileVersion", text));
    return start < text.size() ? text.substr(start, text.find('\0', start) - start) : "";
  }

 private:
  static size_t end_of(std::string_view key, std::string_view text) {
    const size_t start = text.find(key);
    return start == std::string_view::npos ? text.size() : start + key.size();
  }

  // Returns the offset of the optional header.
  uint64_t read_sections() {
    if (file_.bytes(0, 2) != "MZ") throw BadFile("it is not a DLL", Defect::no_library);
    const uint64_t header = file_.number<uint32_t>(60);
    if (file_.number<uint32_t>(header) != 0x4550)
      throw BadFile("it is not a DLL", Defect::no_library);
    const auto machine = file_.number<uint16_t>(header + 4);
    if (machine == x86_machine) throw BadFile("it is a 32-bit library", Defect::foreign);
    if (machine != own_machine) throw BadFile("it is for another processor", Defect::foreign);
    is_program = (file_.number<uint16_t>(header + 22) & dll_flag) == 0;
    const auto count = file_.number<uint16_t>(header + 6);
    if (count > most_sections) throw BadFile("it is damaged");
    sections_ = file_.table<Section>(header + 24 + file_.number<uint16_t>(header + 20), count);
    for (const Section& each : sections_) file_.require(each.offset, each.file_size);
    return header + 24;
  }

  template <class Entry>
  Entry element(uint32_t table, uint64_t index) {
    return file_.number<Entry>(offset_of(table) + index * sizeof(Entry));
  }

  BoundedFile& file_;
  std::vector<Section> sections_;
  Exports exports_{};
  std::vector<uint32_t> symbol_tables_;
};

}  // namespace
}  // namespace pe

std::unique_ptr<Image> read_pe(BoundedFile& file) { return std::make_unique<pe::Pe>(file); }

}  // namespace cudnnshim::loader
