#include "loader/formats/fatbin.h"

#include <doctest/doctest.h>

#include <sstream>

namespace cudnnshim::loader {
namespace {

template <class... Numbers>
std::string bytes_of(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

// "80 90a p90": machine code, and with a p PTX of the language 8.7.
std::string container(const std::string& list, const std::string& code = "") {
  std::string entries;
  std::istringstream words(list);
  for (std::string word; words >> word;) {
    const bool is_ptx = word[0] == 'p';
    const uint64_t flags = word.back() == 'a' ? 0x100000 : word.back() == 'f' ? 0x200000 : 0;
    entries += bytes_of(is_ptx ? 1 : 2, 48, uint64_t{code.size()}, uint64_t{0}, uint16_t{7},
                        uint16_t{8}, std::stoi(word.substr(is_ptx ? 1 : 0)), uint64_t{0}, flags) +
               code;
  }
  return bytes_of(0xBA55ED50, uint16_t{1}, uint16_t{16}, uint64_t{entries.size()}) + entries;
}

std::string times(int count, const std::string& bytes) {
  std::string all;
  while (count-- > 0) all += bytes;
  return all;
}

std::string verdict(const std::string& section, int gpu, int cuda_major = 13, int cuda_minor = 0) {
  std::istringstream stream(section);
  BoundedFile file(stream);
  const auto kernels = judge_fatbin(file, {0, file.size()}, {gpu, cuda_major, cuda_minor});
  if (!kernels) return "no kernels";
  if (kernels->runs_in_part) return "none, but for some";
  constexpr std::array names{"native", "jit", "none"};
  return kernels->needs_newer_driver ? "newer driver" : names[static_cast<size_t>(kernels->run)];
}

TEST_CASE("a container is judged by the driver's rules") {
  struct Row {
    const char* list;
    int gpu;
    std::string expected;
  };
  for (const Row& row : std::vector<Row>{{"80", 86, "native"},
                                         {"86", 80, "none"},
                                         {"75", 86, "none"},
                                         {"75 p75", 120, "jit"},
                                         {"p86", 80, "none"},
                                         {"p80 80", 89, "native"},
                                         {"100a", 100, "native"},
                                         {"100a", 103, "none"},
                                         {"p90a", 90, "jit"},
                                         {"p90a", 100, "none"},
                                         {"100f", 103, "native"},
                                         {"p100f", 103, "jit"},
                                         {"p100f", 120, "none"},
                                         {"p103f", 100, "none"}}) {
    CAPTURE(std::string(row.list));
    CHECK(verdict(container(row.list), row.gpu) == row.expected);
  }
}

TEST_CASE("PTX needs a driver that knows its language, and machine code does not") {
  CHECK(verdict(container("75 p75"), 86, 12, 8) == "jit");
  CHECK(verdict(container("75 p75"), 86, 12, 7) == "newer driver");
  CHECK(verdict(container("75 p75"), 86, 11, 8) == "newer driver");
  CHECK(verdict(container("75 p75"), 86, 0, 0) == "jit");
  CHECK(verdict(container("75 p75"), 75, 12, 0) == "native");
}

TEST_CASE("containers that differ are judged by those for the most generations") {
  const std::string general = container("70 80 90"), portable = container("70 80 90 p90");
  CHECK(verdict(times(50, container("90")) + general, 86) == "native");
  CHECK(verdict(times(50, container("90")) + portable, 120) == "jit");
  CHECK(verdict(times(8, portable) + times(2, general), 120) == "none, but for some");
  CHECK(verdict(times(30, portable) + general, 120) == "jit");
  CHECK(verdict(times(30, general) + container("70 80 90 120a"), 120) == "none");
  CHECK(verdict(container("75") + container("80") + container("90a"), 90) == "native");
}

TEST_CASE("padding, and containers with no kernel, are passed over") {
  const std::string empty = container("75", "\177ELF.symtab\1"),
                    full = container("86", "\177ELF.text.k\1");
  CHECK(verdict(empty, 86) == "no kernels");
  CHECK(verdict(empty + full, 75) == "none");
  CHECK(verdict(container("") + std::string(8, '\0') + full + std::string(100, '\0'), 86) ==
        "native");
  CHECK_THROWS_AS(verdict(full.substr(0, 20) + std::string(100, '\0'), 86), BadFile);
}

}  // namespace
}  // namespace cudnnshim::loader
