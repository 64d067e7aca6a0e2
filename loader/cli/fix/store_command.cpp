#include "loader/cli/fix/store_command.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/doctor/path_text.h"
#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/entry.h"
#include "loader/cli/fix/scratch.h"
#include "loader/cli/fix/store.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/store_users.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

std::string users_text(const StoreUsers& users, const os::Path& entry) {
  std::vector<std::string> names;
  if (const auto roots = users.roots.find(entry); roots != users.roots.end()) {
    for (const os::Path& root : roots->second) names.push_back(to_text(root));
  }
  if (names.empty()) return users.known.contains(entry) ? "unused" : "no record of what uses it";
  return "used by " + joined(names, ", ");
}

}  // namespace

void list_store() {
  const os::Path store = required_store();
  const StoreUsers users;
  std::vector<std::string> lines;
  for (const os::Path& folder : entries_of(store, loader::store_entry_start)) {
    if (!Package::of_entry(to_text(folder.filename()))) continue;
    const StoreEntry entry(folder);
    const std::string size = megabytes(size_below(folder));
    lines.push_back(entry.has_own_files() ? to_text(folder.filename()) + ": " + entry.version() +
                                                ", " + size + ", " + users_text(users, folder)
                                          : size + " in " + to_text(folder.filename()) +
                                                ", which is not what cudnnshim fetched");
  }
  for (const os::Path& folder : entries_of(store, scratch_start)) {
    lines.push_back(megabytes(size_below(folder)) +
                    " of an unfinished download, which `store clear --unused` deletes");
  }
  std::cout << printable(without_home("The store is " + to_text(store)))
            << (lines.empty() ? ", and is empty.\n" : ":\n");
  for (const std::string& line : lines) std::cout << "  " << printable(without_home(line)) << '\n';
}

void clear_store(const std::vector<std::string>& names, bool only_unused) {
  const os::Path store = required_store();
  std::vector<os::Path> folders;
  for (const std::string& typed : names) {
    std::string name = lower_case(unwrapped(typed));
    name.erase(name.find_last_not_of(":/\\") + 1);
    if (!Package::of_entry(name) || !has_entry(store / name))
      throw UsageError("the store has no " + typed + ": `cudnnshim store` lists its entries");
    add_once(folders, store / name);
  }
  if (!is_there(store)) return list_store();
  const bool was_interrupted = !entries_of(store, scratch_start).empty();
  const Scratch scratch(store);
  scratch.delete_all_others();
  if (was_interrupted) std::cout << "removed an unfinished download\n";
  const StoreUsers users;
  bool may_be_missed = false;
  for (const os::Path& folder :
       names.empty() ? entries_of(store, loader::store_entry_start) : folders) {
    const std::string name = to_text(folder.filename());
    const StoreEntry entry(folder);
    std::vector<os::Path> kept{folder};
    if (entry.has_own_files()) {
      const bool stays = only_unused && !users.is_unused(folder);
      kept = stays ? std::vector<os::Path>{} : entry.take_out(scratch.folder / name);
      std::cout << printable(without_home((stays ? "kept " : "removed ") + name + " (" +
                                          users_text(users, folder) + ')'))
                << '\n';
      may_be_missed |= !stays && !users.is_unused(folder);
    }
    for (const os::Path& each : kept)
      std::cout << "kept " << name_below(store, each) << ", which is not what cudnnshim fetched\n";
  }
  const bool is_empty =
      std::ranges::none_of(entries_of(store, loader::store_entry_start),
                           [](const os::Path& each) { return StoreEntry(each).has_own_files(); });
  if (is_empty) forget_store_users();
  if (may_be_missed) std::cout << "Run `cudnnshim fix` again on the programs that used these.\n";
  if (!may_be_missed && is_empty) std::cout << "The store is empty.\n";
}

}  // namespace cudnnshim::cli
