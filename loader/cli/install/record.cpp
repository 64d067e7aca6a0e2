#include "loader/cli/install/record.h"

#include <nlohmann/json.hpp>

#include "loader/cli/install/files.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int record_format = 3;
constexpr uintmax_t largest_record = 16 << 20;

[[noreturn]] void refuse_record(const os::Path& file, const std::string& why) {
  throw std::runtime_error(to_text(file) + " cannot be used: " + why);
}

Placed placed_from(const Json& entry, const os::Path& record) {
  const std::string name = entry.at("file");
  const os::Path folder = record.parent_path();
  const os::Path file = (folder / to_path(name)).lexically_normal();
  if (!is_inside(weakly_canonical(file.parent_path()), canonical(folder))) {
    refuse_record(record, name + " is outside the target. Delete the record, and try again");
  }
  return {file,
          entry.at("fingerprint"),
          entry.at("level"),
          entry.at("replaces"),
          entry.value("packaged", false),
          entry.value("made_folder", false),
          entry.value("edited", false),
          entry.value("watched", false)};
}

}  // namespace

std::optional<Record> read_record(const os::Path& file) {
  if (!has_entry(file)) return std::nullopt;
  if (!is_plain_file(file)) refuse_record(file, "it is no plain file. Move it away, and try again");
  if (file_size(file) > largest_record) return std::nullopt;
  try {
    const auto json = Json::parse(contents_of(file));
    const int format = json.at("format");
    if (format > record_format)
      refuse_record(file, "a later cudnnshim wrote it. Upgrade cudnnshim");
    Record record{json.at("complete"), {}};
    for (const Json& entry : json.at("files")) {
      record.files.push_back(placed_from(entry, file));
      if (!record.files.back().is_edit && !can_be_placed(record.files.back().file))
        return std::nullopt;
    }
    return record;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string record_text(const os::Path& file, const Record& record) {
  auto files = Json::array();

  for (const Placed& placed : record.files) {
    files.push_back({{"file", name_below(file.parent_path(), placed.file)},
                     {"fingerprint", placed.fingerprint},
                     {"level", placed.level},
                     {"replaces", placed.replaces},
                     {"packaged", placed.is_packaged}});
    if (placed.has_own_folder) files.back()["made_folder"] = true;
    if (placed.is_edit) files.back()["edited"] = true;
    if (placed.was_watched) files.back()["watched"] = true;
    try {
      files.back().dump();
    } catch (const Json::type_error&) {
      files.erase(files.size() - 1);  // Its folder's name is not UTF-8. It still has its receipt.
    }
  }
  const Json json{{"format", record_format}, {"complete", record.is_complete}, {"files", files}};
  return json.dump(2) + '\n';
}

}  // namespace cudnnshim::cli
