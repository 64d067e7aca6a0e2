// NVIDIA does not document the format. These fields read correctly from CUDA 10.2 to 13.
#include "loader/formats/fatbin.h"

#include <array>
#include <bit>
#include <map>
#include <utility>

namespace cudnnshim::loader {
namespace {

constexpr uint32_t container_mark = 0xBA55ED50;
constexpr int quick_containers = 4;
constexpr int most_entries = 256;
constexpr uint64_t longest_padding = 4096;

struct Container {
  uint32_t mark;
  uint16_t version, header_size;
  uint64_t size;
};

enum Kind : uint16_t { ptx = 1, machine_code = 2 };

enum Flag : uint64_t {
  only_this_architecture = 0x100000,  // sm_90a
  only_this_family = 0x200000,        // sm_100f
};

struct Entry {
  uint16_t kind, unused;
  uint32_t header_size;
  uint64_t size;
  std::array<uint32_t, 2> more_unused;
  uint16_t minor, major;  // Of the PTX language, whose releases follow CUDA's.
  uint32_t architecture;
  uint64_t name, flags;
};

// Gives the range of each container's entries, for as long as `take` returns true.
template <class Take>
void for_each_container(BoundedFile& file, Range section, Take take) {
  file.require(section.offset, section.size);
  uint64_t padding = 0;
  for (uint64_t position = 0; position + sizeof(Container) <= section.size;) {
    const auto container = file.number<Container>(section.offset + position);
    // Windows' linker aligns them.
    if (container.mark == 0 && (padding += 8) < longest_padding) {
      position += 8;
      continue;
    }
    if (container.mark != container_mark || container.header_size < sizeof container ||
        container.size > section.size ||
        !take(Range{section.offset + position + container.header_size, container.size})) {
      return;
    }
    position += container.header_size + container.size;
    padding = 0;
  }
}

// Those of machine code and of PTX.
std::vector<Entry> entries_in(BoundedFile& file, Range container) {
  std::vector<Entry> entries;
  uint64_t position = 0;
  for (int i = 0; i < most_entries && position < container.size; ++i) {
    const auto entry = file.number<Entry>(container.offset + position);
    if (entry.header_size < sizeof entry || entry.size > container.size)
      throw BadFile("it is damaged");
    position += entry.header_size + entry.size;
    if (entry.kind != machine_code && entry.kind != ptx) continue;
    if (entry.architecture > 1000) throw BadFile("it is damaged");
    entries.push_back(entry);
  }
  return entries;
}

int cuda_major_of(const Entry& entry) {
  if (entry.major >= 7) return entry.major + 4;
  return entry.major == 6 ? (entry.minor >= 3 ? 10 : 9) : 0;
}

void add_entries(const std::vector<Entry>& entries, GpuCode& code) {
  for (const Entry& entry : entries) {
    (entry.kind == ptx ? code.portable : code.native).insert(static_cast<int>(entry.architecture));
    if (entry.kind == ptx) code.cuda_major = std::max(code.cuda_major, cuda_major_of(entry));
  }
}

// nvcc adds such a container, for its default GPU, to whatever it links.
bool has_no_kernel(BoundedFile& file, Range container) {
  constexpr uint64_t largest_empty = 4096;
  const auto first = file.number<Entry>(container.offset);
  if (first.kind != machine_code || first.size > largest_empty) return false;
  const std::string code = file.bytes(container.offset + first.header_size, first.size);
  return code.starts_with("\177ELF") && code.find(".text.") == std::string::npos;
}

// The newest PTX language that the driver compiles.
std::pair<int, int> newest_ptx(GpuAndDriver machine) {
  const auto [architecture, major, minor] = machine;
  if (major == 0) return {UINT16_MAX, 0};
  if (major == 10) return {6, minor + 3};
  if (major < 10) return {major - 3, minor};
  return {major - 4, major == 12 && minor >= 6 ? minor - 1 : minor};  // 12.6 brought no new one.
}

bool is_for_gpu(const Entry& entry, int gpu) {
  const auto built = static_cast<int>(entry.architecture);
  if ((entry.flags & only_this_architecture) != 0) return built == gpu;
  const bool is_for_any_later = entry.kind == ptx && (entry.flags & only_this_family) == 0;
  return built <= gpu && (is_for_any_later || built / 10 == gpu / 10);
}

// Best first.
enum Loading { as_it_is, compiled, compiled_by_newer_driver, refused };

Loading loading_of(const std::vector<Entry>& entries, GpuAndDriver machine) {
  Loading best = refused;
  for (const Entry& entry : entries) {
    if (!is_for_gpu(entry, machine.architecture)) continue;
    const bool is_known = std::pair<int, int>(entry.major, entry.minor) <= newest_ptx(machine);
    best = std::min(best, entry.kind == machine_code ? as_it_is
                          : is_known                 ? compiled
                                                     : compiled_by_newer_driver);
  }
  return best;
}

// A bit for each major of compute capability. Code for one GPU alone is an extra that a few files
// of a library get, and must not make them outrank the rest.
uint64_t generations_of(const std::vector<Entry>& entries) {
  uint64_t general = 0, specific = 0;
  for (const Entry& entry : entries) {
    ((entry.flags & only_this_architecture) != 0 ? specific : general) |=
        uint64_t{1} << std::min(entry.architecture / 10, 63U);
  }
  return general != 0 ? general : specific & -specific;
}

// The containers that are built for one list of generations.
struct Tally {
  [[nodiscard]] Loading verdict() const {
    int worst = refused;
    for (uint64_t as_bad = counts[worst]; as_bad * 10 <= all; as_bad += counts[worst]) --worst;
    return static_cast<Loading>(worst);
  }

  std::array<uint64_t, refused + 1> counts{};
  uint64_t all = 0;
  GpuCode code;
};

}  // namespace

GpuCode read_fatbin(BoundedFile& file, Range section) {
  GpuCode code;
  int count = 0;
  for_each_container(file, section, [&](Range container) {
    add_entries(entries_in(file, container), code);
    return ++count < quick_containers;
  });
  return code;
}

std::optional<Kernels> judge_fatbin(BoundedFile& file, Range section, GpuAndDriver machine) {
  constexpr size_t most_lists = 64;
  std::map<uint64_t, Tally> widest;
  int width = 0;
  for_each_container(file, section, [&](Range container) {
    const std::vector<Entry> entries = entries_in(file, container);
    const uint64_t generations = generations_of(entries);
    if (entries.empty() || std::popcount(generations) < width || has_no_kernel(file, container))
      return true;
    if (std::exchange(width, std::popcount(generations)) < std::popcount(generations))
      widest.clear();
    if (widest.size() == most_lists && !widest.contains(generations)) return true;
    Tally& tally = widest[generations];
    ++tally.counts[loading_of(entries, machine)];
    ++tally.all;
    add_entries(entries, tally.code);
    return true;
  });
  if (widest.empty()) return std::nullopt;
  const Tally& best = std::ranges::min_element(widest, {}, [](const auto& each) {
                        return each.second.verdict();
                      })->second;
  constexpr std::array runs{Kernels::Run::native, Kernels::Run::jit, Kernels::Run::none,
                            Kernels::Run::none};
  const Kernels::Run run = runs[best.verdict()];
  const bool do_some_load = (best.counts[as_it_is] + best.counts[compiled]) * 10 > best.all;
  return Kernels{run, best.verdict() == compiled_by_newer_driver,
                 run == Kernels::Run::none && do_some_load, best.code};
}

}  // namespace cudnnshim::loader
