// NVIDIA documents neither the fat binary nor the sections of its ELF files. The fields were read
// from nvcc's output.
#include "tests/stand_ins/mock_gpu/image.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "tests/stand_ins/mock_gpu/device.h"

namespace mock {

enum Flag : uint64_t {
  packed_by_lz4 = 0x2000,
  packed_by_zstd = 0x8000,
  only_this_architecture = 0x100000,  // sm_90a
  only_this_family = 0x200000,        // sm_100f
};

struct Image::Code {
  bool is_ptx = false;
  int architecture = 0;
  int ptx_version = 0;  // Times ten.
  uint64_t flags = 0;
};

namespace {

constexpr uint32_t wrapper_mark = 0x466243B1;
constexpr uint32_t fat_binary_mark = 0xBA55ED50;

struct Wrapper {
  uint32_t mark, version;
  const char* fat_binary;
};

struct FatBinary {
  uint32_t mark;
  uint16_t version, header_size;
  uint64_t size;
};

struct FatEntry {
  uint16_t kind, version;  // 1 is PTX, and 2 machine code.
  uint32_t header_size;
  uint64_t size;
  uint32_t packed_size, options;
  uint16_t minor, major;
  uint32_t architecture;
  uint64_t name, flags, unused, unpacked_size;
};

template <class Value>
Value read(const char* bytes) {
  Value value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// PTX's version has followed CUDA's since 11.0, whose was 7.0. Three releases are off by one.
int newest_ptx() {
  const int cuda = driver_version() / 1000 * 10 + driver_version() % 1000 / 10;
  if (cuda < 110) return cuda - 37;
  return cuda - 40 - static_cast<int>(cuda >= 126 && cuda < 130);
}

Image::Code code_of_elf(const Elf64_Ehdr& header) {
  const int shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  return {.architecture = static_cast<int>(header.e_flags >> shift & 0xFF)};
}

std::optional<Image::Code> code_of_ptx(const char* text) {
  const char* version = std::strstr(text, ".version");
  const char* target = std::strstr(text, ".target");
  int major = 0;
  int minor = 0;
  int architecture = 0;
  char suffix = 0;
  if (version == nullptr || std::sscanf(version, ".version %d.%d", &major, &minor) != 2 ||
      target == nullptr || std::sscanf(target, ".target sm_%d%c", &architecture, &suffix) < 1) {
    return {};
  }
  const uint64_t flags = (suffix == 'a' ? only_this_architecture : Flag{}) |
                         (suffix == 'f' ? only_this_family : Flag{});
  return Image::Code{true, architecture, major * 10 + minor, flags};
}

size_t size_of_elf(const Elf64_Ehdr& header) {
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

std::string unpack(std::string_view packed, uint64_t flags, size_t size) {
  if ((flags & (packed_by_lz4 | packed_by_zstd)) == 0) return std::string(packed);
  std::string bytes(size, '\0');
  if ((flags & packed_by_lz4) != 0) {
    LZ4_decompress_safe(packed.data(), bytes.data(), packed.size(), size);
  } else {
    ZSTD_decompress(bytes.data(), size, packed.data(), packed.size());
  }
  return bytes;
}

std::optional<std::string_view> section_of(const std::string& elf, const std::string& name) {
  if (!elf.starts_with(ELFMAG)) return {};
  const auto header = read<Elf64_Ehdr>(elf.data());
  const auto section = [&](size_t index) {
    return read<Elf64_Shdr>(&elf.at(header.e_shoff + index * sizeof(Elf64_Shdr)));
  };
  const char* names = &elf.at(section(header.e_shstrndx).sh_offset);
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    if (name == names + each.sh_name) return {{&elf.at(each.sh_offset), each.sh_size}};
  }
  return {};
}

// A kernel's attributes are records of four bytes, and those of one format have more after them.
std::vector<size_t> parameter_sizes(std::string_view attributes) {
  enum { with_data = 4, parameter = 0x17, large_parameter = 0x45 };
  std::vector<size_t> sizes;
  while (!attributes.empty()) {
    const char* record = attributes.data();
    const bool has_data = record[0] == with_data;
    if (has_data && (record[1] == parameter || record[1] == large_parameter)) {
      const size_t index = read<uint16_t>(record + 8);
      sizes.resize(std::max(sizes.size(), index + 1));
      sizes[index] =
          record[1] == parameter ? read<uint32_t>(record + 12) >> 18 : read<uint16_t>(record + 12);
    }
    attributes.remove_prefix(4 + (has_data ? read<uint16_t>(record + 2) : 0));
  }
  return sizes;
}

Result status_on_gpu(const Image::Code& code) {
  const int own = gpu().architecture;
  const bool needs_family = !code.is_ptx || (code.flags & only_this_family) != 0;
  if (code.architecture > own || (needs_family && code.architecture / 10 != own / 10) ||
      ((code.flags & only_this_architecture) != 0 && code.architecture != own)) {
    return no_binary_for_gpu;
  }
  return code.is_ptx && code.ptx_version > newest_ptx() ? unsupported_ptx_version : success;
}

}  // namespace

Image::Image(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  if (read<uint32_t>(bytes) == wrapper_mark) bytes = read<Wrapper>(bytes).fat_binary;
  if (read<uint32_t>(bytes) == fat_binary_mark) {
    read_fat_binary(bytes);
  } else if (std::strncmp(bytes, ELFMAG, SELFMAG) == 0) {
    const auto header = read<Elf64_Ehdr>(bytes);
    consider(code_of_elf(header));
    machine_code_.push_back({{}, 0, 0, std::string(bytes, size_of_elf(header))});
  } else if (const auto ptx = code_of_ptx(bytes)) {
    consider(*ptx);
  } else {
    status_ = invalid_image;
  }
}

void Image::consider(const Code& code) {
  const Result result = status_on_gpu(code);
  if (status_ != success && result != no_binary_for_gpu) status_ = result;
}

void Image::read_fat_binary(const char* bytes) {
  const auto header = read<FatBinary>(bytes);
  const char* end = bytes + header.header_size + header.size;
  for (const char* at = bytes + header.header_size; at < end;) {
    const auto entry = read<FatEntry>(at);
    const Code code{entry.kind == 1, static_cast<int>(entry.architecture),
                    entry.major * 10 + entry.minor, entry.flags};
    const std::string_view packed(at + entry.header_size,
                                  entry.packed_size != 0 ? entry.packed_size : entry.size);
    if (entry.kind == 1 || entry.kind == 2) consider(code);
    if (entry.kind == 2 && status_on_gpu(code) == success) {
      machine_code_.push_back({packed, entry.flags, entry.unpacked_size, {}});
    }
    at += entry.header_size + entry.size;
  }
}

std::optional<std::vector<size_t>> Image::parameters_of(const std::string& kernel) {
  for (MachineCode& code : machine_code_) {
    if (code.unpacked.empty()) code.unpacked = unpack(code.packed, code.flags, code.size);
    if (const auto attributes = section_of(code.unpacked, ".nv.info." + kernel)) {
      return parameter_sizes(*attributes);
    }
  }
  return {};
}

}  // namespace mock
