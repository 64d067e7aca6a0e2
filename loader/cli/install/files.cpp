#include "loader/cli/install/files.h"

#include <fstream>
#include <map>
#include <sstream>
#include <tuple>
#include <vector>

#include "loader/cli/install/import_hook.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/remembered.h"

namespace cudnnshim::cli {
namespace {

// The size and FNV-1a: it must tell an upgrade from our file, and stay the same in every release.
class Fingerprinter {
 public:
  void add(std::string_view bytes) {
    uint64_t hash = hash_;
    for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
    hash_ = hash;
    size_ += bytes.size();
  }
  [[nodiscard]] std::string text() const {
    return std::to_string(size_) + ':' + std::to_string(hash_);
  }

 private:
  uint64_t hash_ = 0xCBF29CE484222325;
  uint64_t size_ = 0;
};

std::ifstream opened_to_read(const os::Path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error(to_text(file) + " cannot be read: check its permissions");
  return stream;
}

}  // namespace

os::Path backup_of(os::Path file) { return file += loader::set_aside_ending; }

// Hidden, since ldconfig complains of a text file that is named like a library.
os::Path receipt_of(const os::Path& file) {
  return file.parent_path() / to_path('.' + to_text(file.filename()).append(receipt_ending));
}

os::Path free_name(const os::Path& file, std::string_view ending) {
  for (int number = 1;; ++number) {
    os::Path name = file;
    name += '.' + std::to_string(number).append(ending);
    if (!has_entry(name)) return name;
  }
}

bool can_be_placed(const os::Path& file) {
  const std::string name = lower_case(to_text(file.filename()));
  return start_up_level(file) != 0 || name == zlib_name || name == loader::remembered_name ||
         name == preloading_name || name.ends_with(hook_ending) ||
         (os::has_binary_name(name) && loader::is_nvidias(name));
}

bool is_plain_file(const os::Path& file) {
  std::error_code error;
  return is_regular_file(symlink_status(file, error));
}

bool is_link(const os::Path& file) {
  std::error_code error;
  return os::has_symbolic_links ? is_symlink(file, error)
                                : is_plain_file(file) && hard_link_count(file) > 1;
}

std::string contents_of(const os::Path& file) {
  std::ostringstream contents;
  contents << opened_to_read(file).rdbuf();
  return contents.str();
}

bool write_file(const os::Path& file, const std::string& contents) {
  return static_cast<bool>(std::ofstream(file, std::ios::binary) << contents << std::flush);
}

std::string fingerprint(const std::string& contents) {
  Fingerprinter print;
  print.add(contents);
  return print.text();
}

std::string fingerprint_of(const os::Path& file) {
  std::ifstream stream = opened_to_read(file);
  // A library of NVIDIA's takes a second to read, and one command asks several times.
  constexpr uintmax_t large = 16 << 20;
  static std::map<std::tuple<os::Path, uintmax_t, std::filesystem::file_time_type>, std::string>
      known;
  std::string& text = known[{file, file_size(file), last_write_time(file)}];
  if (!text.empty() && file_size(file) >= large) return text;
  Fingerprinter print;
  for (std::vector<char> piece(1 << 16); stream;) {
    stream.read(piece.data(), std::ssize(piece));
    print.add({piece.data(), static_cast<size_t>(stream.gcount())});
  }
  return text = print.text();
}

std::string fingerprint_of_link(const os::Path& source) {
  return "link:" + fingerprint(to_text(source));
}

bool may_have_fingerprint(const os::Path& file, const std::string& wanted) {
  std::error_code error;
  if (wanted.starts_with("link:")) return fingerprint_of_link(read_symlink(file, error)) == wanted;
  return is_plain_file(file) && wanted.starts_with(std::to_string(file_size(file)) + ':');
}

// The size first, since an original can have a gigabyte.
bool has_fingerprint(const os::Path& file, const std::string& wanted) {
  return may_have_fingerprint(file, wanted) &&
         (wanted.starts_with("link:") || fingerprint_of(file) == wanted);
}

os::Path in_real_folder(const os::Path& file) {
  return canonical(file.parent_path()) / file.filename();
}

std::string name_below(const os::Path& folder, const os::Path& file) {
  const std::u8string text = file.lexically_relative(folder).generic_u8string();
  return {text.begin(), text.end()};
}

std::string path_key(const os::Path& file) {
  return os::name_key(to_text(file.lexically_normal()));
}

}  // namespace cudnnshim::cli
