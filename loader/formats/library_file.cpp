#include "loader/formats/library_file.h"

#include "loader/os.h"

namespace cudnnshim::loader {
namespace {

std::ifstream opened(const std::filesystem::path& path) {
  // Opening a named pipe would wait for ever.
  std::error_code error;
  if (!is_regular_file(path, error)) throw BadFile("it is missing");
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(nullptr, 0);  // BoundedFile has its own.
  stream.open(path, std::ios::binary);
  return stream;
}

}  // namespace

LibraryFile::LibraryFile(const std::filesystem::path& path)
    : stream_(opened(path)), contents_(stream_) {
  if (contents_.size() == 0) throw BadFile("it is empty");
  image_ = os::is_windows ? read_pe(contents_) : read_elf(contents_);
}

}  // namespace cudnnshim::loader
