// What the libFuzzer targets share. test_fuzz.py builds and runs them.
#pragma once

#include <sstream>

#include "loader/formats/library_file.h"

namespace cudnnshim::loader {

// BadFile is the only way in which a reader may fail.
template <class Read>
int survive(const char* data, size_t size, Read read) {
  std::istringstream stream(std::string(data, size));
  try {
    BoundedFile file(stream);
    read(file);
  } catch (const BadFile&) {
    return 0;
  }
  return 0;
}

inline void ask_everything(Image& image, BoundedFile& file) {
  if (const auto address = image.exported("answer")) file.number<int>(image.offset_of(*address));
  image.section(".nv_fatbin");
  image.label();
  image.imports("S");
  image.exports("a");
}

}  // namespace cudnnshim::loader
