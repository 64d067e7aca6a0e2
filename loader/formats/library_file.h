// What a shared library's headers say, read without loading it. Everything here throws BadFile.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/bounded_file.h"

namespace cudnnshim::loader {

struct Headers {
  std::string name;  // The SONAME, or the name in a DLL's export table.
  std::vector<std::string> needed;
  bool is_program = false;
  std::string rpath{};  // ELF only, as `runpath` is.
  std::string runpath{};
};

// The version nodes of ELF's symbols.
struct SymbolVersions {
  std::vector<std::string> defined;
  std::vector<std::pair<std::string, std::string>> needed;  // A library's name, and its node.
};

class Image : public Headers {
 public:
  virtual ~Image() = default;

  // The address of an exported function or variable, relative to the image.
  virtual std::optional<uint64_t> exported(std::string_view symbol) = 0;
  [[nodiscard]] virtual uint64_t offset_of(uint64_t address) const = 0;
  virtual std::optional<Range> section(std::string_view name) = 0;
  // The symbols whose names start so.
  virtual std::vector<std::string> imports(std::string_view start) = 0;
  virtual std::vector<std::string> exports(std::string_view start) = 0;
  // The version that the file is labelled with, as text. Empty when it has none.
  virtual std::string label() { return {}; }

  virtual SymbolVersions versions() { return {}; }
  // Whether something is appended that its headers do not tell of, as in a self-extracting program.
  virtual bool has_payload() { return false; }
  virtual std::optional<Range> constants() = 0;
};

// A library for another processor is rejected, and so is one that is cut short: the system would
// map it, and the process would die of SIGBUS. The image reads from `file` for as long as it lives.
std::unique_ptr<Image> read_elf(BoundedFile& file);
std::unique_ptr<Image> read_pe(BoundedFile& file);

// A file in this system's format.
class LibraryFile {
 public:
  explicit LibraryFile(const std::filesystem::path& path);
  // Null, and no exception, for what is no library for this machine.
  static std::unique_ptr<LibraryFile> try_open(const std::filesystem::path& path);

  static constexpr size_t longest_text = 1024;
  // Gives all its constants in pieces, which overlap by that much.
  void read_constants(const std::function<void(std::string_view)>& take);
  // The first of the texts that its constants hold, or nothing. It reads all of those.
  std::string first_mentioned(const std::vector<std::string>& texts);

  Image* operator->() { return image_.get(); }
  BoundedFile& contents() { return contents_; }

 private:
  std::ifstream stream_;
  BoundedFile contents_;
  std::unique_ptr<Image> image_;
};

// A file of cuDNN that was opened by a name without its major, as Julia does, under the name that
// it gives itself. Any other path stays as it is. This does not throw BadFile.
std::filesystem::path with_major(const std::filesystem::path& file);

}  // namespace cudnnshim::loader
