#include "tests/loader/formats/fuzz/fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace cudnnshim::loader;
  return survive(data, size, [](BoundedFile& file) { ask_everything(*read_pe(file), file); });
}
