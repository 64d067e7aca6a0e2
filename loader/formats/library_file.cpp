#include "loader/formats/library_file.h"

#include "loader/formats/names.h"
#include "loader/os/conventions.h"
#include "loader/os/listing.h"

namespace cudnnshim::loader {
namespace {

std::ifstream opened(const std::filesystem::path& path) {
  const os::Entry::Kind kind = os::entry_at(path).kind;
  if (kind == os::Entry::Kind::forbidden) throw BadFile(forbidden_reason, Defect::unreadable);
  if (kind != os::Entry::Kind::file) throw BadFile("it is missing", Defect::absent);
  std::ifstream stream;
#ifdef __GLIBCXX__
  // BoundedFile has its own. But libc++ would then ask the system for 8 bytes at a time.
  stream.rdbuf()->pubsetbuf(nullptr, 0);
#endif
  stream.open(os::openable(path), std::ios::binary);
  return stream;
}

}  // namespace

LibraryFile::LibraryFile(const std::filesystem::path& path)
    : stream_(opened(path)), contents_(stream_) {
  if (contents_.size() == 0) throw BadFile("it is empty", Defect::no_library);
  image_ = os::format == os::Format::pe ? read_pe(contents_) : read_elf(contents_);
}

std::unique_ptr<LibraryFile> LibraryFile::try_open(const std::filesystem::path& path) {
  if (!os::is_plain_file(path)) return nullptr;  // The usual case, and throwing is slow.
  try {
    auto library = std::make_unique<LibraryFile>(path);
    (*library)->exported("cudnnCreate");  // Shows a damaged table now, and not in the caller.
    return library;
  } catch (const BadFile&) {
    return nullptr;
  }
}

void LibraryFile::read_constants(const std::function<void(std::string_view)>& take) {
  constexpr uint64_t piece = 256 << 10;
  const Range strings = image_->constants().value_or(Range{});
  for (uint64_t at = 0; at < strings.size; at += piece) {
    take(contents_.bytes(strings.offset + at, std::min(piece + longest_text, strings.size - at)));
  }
}

std::string LibraryFile::first_mentioned(const std::vector<std::string>& texts) {
  auto best = texts.end();
  read_constants([&](std::string_view bytes) {
    best = std::find_if(texts.begin(), best, [&](const std::string& text) {
      return bytes.find(text) != std::string_view::npos;
    });
  });
  return best != texts.end() ? *best : "";
}

std::filesystem::path with_major(const std::filesystem::path& file) {
  const LibraryName name(file);
  const auto library = name.is_bare() && name.is_cudnn() ? LibraryFile::try_open(file) : nullptr;
  const bool is_same_stem = library && LibraryName((*library)->name).stem == name.stem;
  return is_same_stem ? file.parent_path() / (*library)->name : file;
}

}  // namespace cudnnshim::loader
