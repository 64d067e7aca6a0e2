#include "loader/formats/library_file.h"

#include <doctest/doctest.h>

#include <fstream>
#include <random>
#include <sstream>

#include "loader/formats/names.h"
#include "tests/support/cudnn.h"

namespace cudnnshim::loader {
namespace {

std::string shim_bytes() {
  std::ostringstream bytes;
  bytes << std::ifstream(test::shim_file("v5"), std::ios::binary).rdbuf();
  return bytes.str();
}

std::unique_ptr<Image> read(BoundedFile& file) {
  return os::is_windows ? read_pe(file) : read_elf(file);
}

void parse(std::istream& stream) {
  BoundedFile file(stream);
  read(file)->exported("cudnnCreate");
}

void parse(const std::string& bytes) {
  std::istringstream stream(bytes);
  parse(stream);
}

TEST_CASE("a library's name, needs, exports and sections are read") {
  LibraryFile library(test::shim_file("v5"));
  CHECK(library->name == front_name(5));
  CHECK(library->exported("cudnnshimGetLevel"));
  CHECK(library->exported("cudnnActivationBackward"));
  CHECK_FALSE(library->exported("cudnnshimGet"));
  CHECK_FALSE(library->exported("malloc"));  // It is imported.
  CHECK(library->section(".text").value_or(Range{}).size > 100'000);
  CHECK_FALSE(library->section(".nv_fatbin"));
  CHECK(std::ranges::count(library->needed, os::is_windows ? "KERNEL32.dll" : "libc.so.6") == 1);
}

TEST_CASE("a file that is cut short, or no library, is rejected") {
  CHECK_THROWS_WITH_AS(parse(shim_bytes().substr(0, 100000)), "it is truncated", BadFile);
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
