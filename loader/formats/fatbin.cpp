// NVIDIA does not document the format. These fields read correctly from CUDA 10.2 to 13.
#include "loader/formats/fatbin.h"

#include <array>

namespace cudnnshim::loader {
namespace {

constexpr uint32_t container_mark = 0xBA55ED50;
constexpr int most_containers = 4;
constexpr int most_entries = 64;

struct Container {
  uint32_t mark;
  uint16_t version, header_size;
  uint64_t size;
};

enum Kind : uint16_t { ptx = 1, machine_code = 2 };

struct Entry {
  uint16_t kind, unused;
  uint32_t header_size;
  uint64_t size;
  std::array<uint32_t, 2> more_unused;
  uint16_t minor, major;  // Of the PTX language, whose releases follow CUDA's.
  uint32_t architecture;
};

int cuda_major_of(const Entry& entry) {
  if (entry.major >= 7) return entry.major + 4;
  return entry.major == 6 ? (entry.minor >= 3 ? 10 : 9) : 0;
}

void read_entries(BoundedFile& file, Range entries, GpuCode& code) {
  uint64_t position = 0;
  for (int i = 0; i < most_entries && position < entries.size; ++i) {
    const auto entry = file.number<Entry>(entries.offset + position);
    if (entry.size > entries.size || entry.architecture > 1000) throw BadFile("it is damaged");
    const auto architecture = static_cast<int>(entry.architecture);
    if (entry.kind == machine_code) code.native.insert(architecture);
    if (entry.kind == ptx) {
      code.portable.insert(architecture);
      code.cuda_major = std::max(code.cuda_major, cuda_major_of(entry));
    }
    position += entry.header_size + entry.size;
  }
}

}  // namespace

GpuCode read_fatbin(BoundedFile& file, Range section) {
  file.require(section.offset, section.size);
  GpuCode code;
  uint64_t position = 0;
  for (int i = 0; i < most_containers && position + sizeof(Container) <= section.size; ++i) {
    const auto container = file.number<Container>(section.offset + position);
    if (container.mark != container_mark || container.size > section.size) break;
    read_entries(file, {section.offset + position + container.header_size, container.size}, code);
    position += container.header_size + container.size;
  }
  return code;
}

}  // namespace cudnnshim::loader
