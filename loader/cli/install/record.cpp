#include "loader/cli/install/record.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placed, file, fingerprint, level, replaces)

namespace {

constexpr int format = 1;

os::Path record_file(const os::Path& target) { return target / "cudnnshim-install.json"; }

}  // namespace

std::optional<Record> read_record(const os::Path& target) {
  const os::Path file = record_file(target);
  if (target.empty() || !is_there(file)) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(contents_of(file));
    if (json.at("format") != format) throw std::runtime_error("a later cudnnshim wrote it");
    Record record{json.at("complete"), json.at("files")};
    for (const Placed& placed : record.files) {
      const os::Path folder = weakly_canonical((target / to_path(placed.file)).parent_path());
      if (!is_inside(folder, canonical(target))) {
        throw std::runtime_error(placed.file + " is outside the target");
      }
    }
    return record;
  } catch (const std::exception& error) {
    throw std::runtime_error(to_text(file) + " cannot be used: " + error.what());
  }
}

void write_record(const os::Path& target, const Record& record) {
  const nlohmann::json json{
      {"format", format}, {"complete", record.is_complete}, {"files", record.files}};
  const os::Path file = record_file(target);
  write_unfinished(file, json.dump(2) + '\n');
  rename(unfinished(file), file);
}

void remove_record(const os::Path& target) {
  remove(unfinished(record_file(target)));
  remove(record_file(target));
}

bool is_intact(const os::Path& target, const Placed& placed) {
  const os::Path file = target / to_path(placed.file);
  std::error_code error;
  return is_regular_file(symlink_status(file, error)) && file_size(file) < (64 << 20) &&
         fingerprint(contents_of(file)) == placed.fingerprint;
}

std::string contents_of(const os::Path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error(to_text(file) + " cannot be read");
  std::ostringstream contents;
  contents << stream.rdbuf();
  return contents.str();
}

// The size and FNV-1a: it must tell an upgrade from our file, and stay the same in every release.
std::string fingerprint(const std::string& contents) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : contents) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return std::to_string(contents.size()) + ':' + std::to_string(hash);
}

os::Path unfinished(os::Path file) { return file += ".cudnnshim-unfinished"; }

void write_unfinished(const os::Path& file, const std::string& contents) {
  std::error_code error;
  remove(unfinished(file), error);
  std::ofstream stream;
  if (!error) stream.open(unfinished(file), std::ios::binary);
  if (!(stream << contents << std::flush)) {
    throw std::runtime_error("cannot write in " + to_text(file.parent_path()) +
                             ": check its permissions, and the free space");
  }
}

}  // namespace cudnnshim::cli
