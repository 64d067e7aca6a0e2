#include "loader/formats/library_file.h"

#include "loader/os/os.h"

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

std::unique_ptr<LibraryFile> LibraryFile::try_open(const std::filesystem::path& path) {
  std::error_code error;
  if (!is_regular_file(path, error)) return nullptr;  // The usual case, and throwing is slow.
  try {
    auto library = std::make_unique<LibraryFile>(path);
    (*library)->exported("cudnnCreate");  // Shows a damaged table now, and not in the caller.
    return library;
  } catch (const BadFile&) {
    return nullptr;
  }
}

std::string LibraryFile::first_mentioned(const std::vector<std::string>& texts) {
  constexpr uint64_t piece = 4 << 20;
  constexpr uint64_t overlap = 64;
  auto best = texts.end();
  const Range strings = image_->section(os::is_windows ? ".rdata" : ".rodata").value_or(Range{});
  for (uint64_t at = 0; at < strings.size && best != texts.begin(); at += piece) {
    const std::string bytes =
        contents_.bytes(strings.offset + at, std::min(piece + overlap, strings.size - at));
    best = std::find_if(texts.begin(), best, [&](const std::string& text) {
      return bytes.find(text) != std::string::npos;
    });
  }
  return best != texts.end() ? *best : "";
}

}  // namespace cudnnshim::loader
