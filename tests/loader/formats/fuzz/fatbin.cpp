#include "loader/formats/fatbin.h"

#include "tests/loader/formats/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace cudnnshim::loader;
  return survive(data, size, [](BoundedFile& file) {
    read_fatbin(file, {0, file.size()});
    judge_fatbin(file, {0, file.size()}, {100, 12, 8});
  });
}
