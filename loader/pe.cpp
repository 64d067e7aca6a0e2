// Offsets and numbers are those of the PE32+ format.
#include <array>

#include "loader/library_file.h"

namespace cudnnshim::loader {
namespace {

#if defined(__aarch64__) || defined(_M_ARM64)
constexpr uint16_t own_machine = 0xAA64;
#else
constexpr uint16_t own_machine = 0x8664;
#endif
constexpr uint16_t x86_machine = 0x14C;
constexpr uint64_t most_imports = 1024;
constexpr uint64_t import_size = 20;
constexpr uint64_t name_field = 12;  // In an import entry and in the export table alike.

struct Section {
  std::array<char, 8> name;
  uint32_t memory_size, address, file_size, offset;
  std::array<uint32_t, 4> unused;
};

struct Directory {
  uint32_t address, size;
};

class Image {
 public:
  explicit Image(BoundedFile& file) : file_(file) {
    if (file.bytes(0, 2) != "MZ") throw BadFile("it is not a DLL");
    header_ = file.number<uint32_t>(60);
    if (file.number<uint32_t>(header_) != 0x4550) throw BadFile("it is not a DLL");
    const auto machine = file.number<uint16_t>(header_ + 4);
    if (machine == x86_machine) throw BadFile("it is a 32-bit library");
    if (machine != own_machine) throw BadFile("it is for another processor");

    const uint64_t table = optional_header() + file.number<uint16_t>(header_ + 20);
    sections_.resize(file.number<uint16_t>(header_ + 6));
    for (size_t i = 0; i < sections_.size(); ++i) {
      sections_[i] = file.number<Section>(table + i * sizeof(Section));
      file.require(sections_[i].offset, sections_[i].file_size);
    }
  }

  Directory exports() { return file_.number<Directory>(optional_header() + 112); }
  Directory imports() { return file_.number<Directory>(optional_header() + 120); }

  [[nodiscard]] uint64_t offset_of(uint32_t address) const {
    for (const Section& section : sections_) {
      if (address - section.address < section.file_size) {
        return uint64_t{section.offset} + (address - section.address);
      }
    }
    throw BadFile("it is damaged");
  }

 private:
  [[nodiscard]] uint64_t optional_header() const { return header_ + 24; }

  BoundedFile& file_;
  uint64_t header_ = 0;
  std::vector<Section> sections_;
};

}  // namespace

LibraryFile read_pe(BoundedFile& file) {
  Image image(file);
  LibraryFile library;
  if (const Directory exports = image.exports(); exports.size != 0) {
    const uint64_t table = image.offset_of(exports.address);
    library.name = file.name(image.offset_of(file.number<uint32_t>(table + name_field)));
    library.symbol_names = file.bytes(table, exports.size);
  }
  if (const Directory imports = image.imports(); imports.size != 0) {
    const uint64_t table = image.offset_of(imports.address);
    for (uint64_t i = 0; i < most_imports; ++i) {
      const auto name = file.number<uint32_t>(table + i * import_size + name_field);
      if (name == 0) break;
      library.needed.push_back(file.name(image.offset_of(name)));
    }
  }
  return library;
}

}  // namespace cudnnshim::loader
