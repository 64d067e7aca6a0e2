#include "loader/cli/install/store_users.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "loader/cli/install/files.h"
#include "loader/cli/install/traces.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/remembered.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

os::Path users_file() { return loader::store_folder() / "cudnnshim-users.jsonl"; }

// A line is added with one write, so that it takes no lock, and no command waits for a download.
void note_once(const char* key, const os::Path& value) {
  const std::string line = nlohmann::json{{key, to_text(value)}}.dump(
                               -1, ' ', false, nlohmann::json::error_handler_t::replace) +
                           '\n';
  if (!is_there(loader::store_folder()) || text_of(users_file()).find(line) != std::string::npos)
    return;
  std::ofstream(users_file(), std::ios::app | std::ios::binary) << line;
}

// What its links and notes lead to. A copy needs its source no more.
std::vector<os::Path> paths_used_by(const os::Path& root) {
  std::vector<os::Path> paths;
  for (const auto& [key, trace] : Traces(root, Traces::Search::record_only).files) {
    if (is_link(trace.file)) paths.push_back(trace.file);
    if (trace.file.filename() != loader::remembered_name) continue;
    const loader::Remembered notes = loader::Remembered::in(trace.file.parent_path());
    std::ranges::copy(notes.folders, std::back_inserter(paths));
    for (const auto& [level, folders] : notes.cudnn)
      std::ranges::copy(folders, std::back_inserter(paths));
    for (const loader::Preload& each : notes.preloads) paths.push_back(each.file);
  }
  return paths;
}

std::set<os::Path> entries_used_by(const os::Path& root) {
  try {
    return store_entries_with(paths_used_by(root));
  } catch (const std::runtime_error&) {
    const std::vector<os::Path> all = loader::store_entries();
    return {all.begin(), all.end()};  // A target that cannot be read may use any.
  }
}

}  // namespace

std::set<os::Path> store_entries_with(std::vector<os::Path> paths) {
  std::error_code error;
  for (os::Path& each : paths) each = weakly_canonical(each, error);
  std::set<os::Path> entries;
  for (const os::Path& entry : loader::store_entries()) {
    const os::Path real = canonical(entry);
    if (std::ranges::any_of(paths, [&](const os::Path& each) { return is_inside(each, real); }))
      entries.insert(entry);
  }
  return entries;
}

void note_store_user(const os::Path& root) {
  if (!root.empty() && !entries_used_by(root).empty()) note_once("target", root);
}

void note_new_entry(const os::Path& entry) { note_once("fetched", entry.filename()); }

StoreUsers::StoreUsers() {
  for (const std::string& line : split_list(text_of(users_file()), '\n')) {
    const auto json = nlohmann::json::parse(line, nullptr, false);
    const auto path_at = [&](const char* key) {
      return json.contains(key) && json[key].is_string() ? to_path(json[key].get<std::string>())
                                                         : os::Path();
    };
    if (const os::Path entry = path_at("fetched"); !entry.empty())
      known.insert(loader::store_folder() / entry);
    const os::Path root = path_at("target");
    for (const os::Path& entry : is_there(root) ? entries_used_by(root) : std::set<os::Path>{})
      roots[entry].insert(root);
  }
}

void forget_store_users() { remove(users_file()); }

}  // namespace cudnnshim::cli
