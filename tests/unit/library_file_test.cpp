#include "loader/library_file.h"

#include <doctest/doctest.h>

#include <fstream>
#include <random>
#include <sstream>

#include "loader/names.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::loader {
namespace {

std::string shim_bytes() {
  std::ostringstream bytes;
  bytes << std::ifstream(test::shim_file("v5"), std::ios::binary).rdbuf();
  return bytes.str();
}

LibraryFile parse(std::istream& stream) {
  BoundedFile file(stream);
  return os::is_windows ? read_pe(file) : read_elf(file);
}

LibraryFile parse(const std::string& bytes) {
  std::istringstream stream(bytes);
  return parse(stream);
}

TEST_CASE("a library's name, needs and exports are read") {
  const LibraryFile library = parse(shim_bytes());
  CHECK(library.name == front_name(5));
  CHECK(library.mentions("cudnnshimGetLevel"));
  CHECK_FALSE(library.mentions("cudnnshimGet"));
  CHECK(std::ranges::count(library.needed, os::is_windows ? "KERNEL32.dll" : "libc.so.6") == 1);
}

TEST_CASE("a file that is cut short, or no library, is rejected") {
  CHECK_THROWS_WITH_AS(parse(shim_bytes().substr(0, 100000)), "it is cut short", BadFile);
  CHECK_THROWS_AS(parse("<html>Not found</html>"), BadFile);
}

TEST_CASE("damaged headers give BadFile or an answer, and nothing worse") {
  const std::string bytes = shim_bytes();
  std::stringstream stream(bytes);
  std::mt19937 random(1);
  int rejected = 0;
  for (int round = 0; round < 2000; ++round) {
    stream.clear();
    stream.seekp(0).write(bytes.data(), 1024);
    for (int i = 0; i < 8; ++i)
      stream.seekp(static_cast<int>(random() % 1024)).put(static_cast<char>(random()));
    try {
      parse(stream);
    } catch (const BadFile&) {
      ++rejected;
    }
  }
  CHECK(rejected > 100);
}

}  // namespace
}  // namespace cudnnshim::loader
