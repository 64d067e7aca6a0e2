#include "loader/cli/fix/store.h"

#include <iostream>

#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/download.h"
#include "loader/cli/fix/entry.h"
#include "loader/cli/fix/scratch.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/store_users.h"
#include "loader/os/folders.h"
#include "loader/os/permissions.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

os::Path made_store() {
  os::Path store = required_store();
  std::vector<os::Path> missing;
  for (os::Path each = store; !has_entry(each) && each.has_relative_path();
       each = each.parent_path())
    missing.push_back(each);
  std::error_code error;
  create_directories(store, error);
  if (error)
    throw std::runtime_error("cannot make " + to_text(store) + " (" + error.message() + "): set " +
                             loader::store_variable + " to another folder");
  for (const os::Path& each : missing) os::share_with_folders_users(each);
  return store;
}

bool is_entry_of(const Package& package, const os::Path& entry) {
  const auto held = Package::of_entry(to_text(entry.filename()));
  return held && held->name() == package.name();
}

bool holds(const os::Path& folder, const Package& package) {
  if (!is_entry_of(package, folder)) return false;
  const StoreEntry entry(folder);
  const auto release = Version::parse(entry.version());
  return entry.is_whole() &&
         (package.library != nullptr ? package.pinned.empty() || package.pinned == entry.version()
                                     : release && package.preferred.has(*release));
}

// Several releases can be there, each once. An entry that has this one is damaged. Only the first
// release of another library than cuDNN goes without its number.
os::Path entry_for(const Package& package, const std::string& version) {
  const os::Path numbered = loader::store_folder() / (package.name() + '-' + version);
  if (!is_entry_of(package, numbered)) return package.entry();
  const auto is_this = [&](const std::string& held) {
    return package.library != nullptr ? held == version
                                      : Version::parse(held) == Version::parse(version);
  };
  for (const os::Path& entry : loader::store_entries()) {
    if (is_entry_of(package, entry) && is_this(StoreEntry(entry).version())) return entry;
  }
  const bool is_first = package.library != nullptr && !StoreEntry(package.entry()).is_whole();
  return is_first ? package.entry() : numbered;
}

}  // namespace

os::Path required_store() {
  os::Path store = loader::store_folder();
  if (!store.empty()) return store;
  throw std::runtime_error(std::string("there is no private folder to download to: set ") +
                           loader::store_variable + " to a folder of your own");
}

Store::Store() {
  for (const os::Path& entry : loader::store_entries()) at_start_[entry] = last_write_time(entry);
}

void Store::fetch(const Package& package, const Target& target) {
  const os::Path store = made_store();
  Scratch scratch(store, package.spec());
  for (const os::Path& entry : loader::store_entries()) {
    if (holds(entry, package) && at_start_[entry] != last_write_time(entry)) return;
  }
  std::cerr << "Fetching " << package.title() << '\n';
  const os::Path into = scratch.folder / package.name();
  try {
    download(package, target, into);
    os::share_with_folders_users(into);
    for (const fs::directory_entry& each : fs::recursive_directory_iterator(into))
      os::share_with_folders_users(each);
    const os::Path entry = entry_for(package, StoreEntry(into).version());
    if (!has_entry(entry)) note_new_entry(entry);
    StoreEntry(entry).replace_with(into, free_name(scratch.folder / "old", ""));
  } catch (const fs::filesystem_error& failure) {
    scratch.keep();
    throw std::runtime_error(
        "cannot put " + package.title() + " into the store: " + to_text(failure.path1()) + " (" +
        failure.code().message() + "). " +
        (os::holds_loaded_files ? "A virus scanner or a running program may be holding it. " : "") +
        "The download is kept: run the same command again");
  }
}

void with_fetched_patchelf(const Target& target, const std::function<void(const os::Path&)>& use) {
  const Scratch scratch(made_store());
  use(download_patchelf(target, scratch.folder / "new"));
}

bool is_in_store(const Package& package) {
  return std::ranges::any_of(loader::store_entries(),
                             [&](const os::Path& each) { return holds(each, package); });
}

void require_room_for(const std::vector<Package>& packages) {
  uintmax_t needed = 0;
  uintmax_t largest = 0;
  for (const Package& each : packages) {
    needed += each.unpacked_size();
    largest = std::max(largest, each.download_size());
  }
  const os::Path store = required_store();
  os::Path there = store;
  while (!is_there(there) && there.has_relative_path()) there = there.parent_path();
  std::error_code error;
  uintmax_t left = space(there, error).available;
  if (error) return;
  for (const os::Path& each : entries_of(store, scratch_start)) left += size_below(each);
  if (left >= needed + largest) return;
  throw std::runtime_error("fetching takes about " + megabytes(needed + largest) +
                           ", and the disk of " + to_text(store) + " has only " + megabytes(left) +
                           " of free space. Set " + loader::store_variable +
                           " to a folder on another disk");
}

}  // namespace cudnnshim::cli
