#include "loader/library_file.h"

#include <fstream>

#include "loader/os.h"

namespace cudnnshim::loader {

LibraryFile read_library(const std::filesystem::path& path) {
  std::error_code error;
  if (!is_regular_file(path, error)) throw BadFile("there is no such file");
  std::ifstream stream(path, std::ios::binary);
  BoundedFile file(stream);
  if (file.size() == 0) throw BadFile("it is empty");
  return os::is_windows ? read_pe(file) : read_elf(file);
}

}  // namespace cudnnshim::loader
