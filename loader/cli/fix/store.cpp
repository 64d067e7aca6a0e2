#include "loader/cli/fix/store.h"

#include <iostream>

#include "loader/cli/doctor/path_text.h"
#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/entry.h"
#include "loader/cli/fix/scratch.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/store_users.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/held_files.h"
#include "loader/os/lock.h"
#include "loader/os/permissions.h"
#include "loader/os/scoped_variables.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

// pip and uv unpack in the temporary folder, which is often too small for these.
std::map<std::string, std::string> installers_variables(const os::Path& scratch) {
  // Python reads the first three in turn, and uv on Windows only the last two of them.
  return {{"TMPDIR", to_text(scratch)},
          {"TEMP", to_text(scratch)},
          {"TMP", to_text(scratch)},
          {"PIP_REQUIRE_VIRTUALENV", "0"},
          {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
          {"PIP_ROOT_USER_ACTION", "ignore"},
          {"PYTHON_MANAGER_AUTOMATIC_INSTALL", "false"},
          {"PIP_PREFIX", ""},
          {"PIP_ROOT", ""},
          {"PIP_CONSTRAINT", ""}};
}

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

bool has_its_library(const Package& package, const os::Path& entry) {
  const os::Path folder = entry / package.folder();
  if (package.library != nullptr)
    return loader::LibraryFile::try_open(folder / package.library->name_in(package.cuda_major)) !=
           nullptr;
  return std::ranges::any_of(levels, [&](int major) {
    return loader::LibraryFile::try_open(folder / loader::front_name(major)) != nullptr;
  });
}

std::string failure_of(const WheelInstaller& installer, const std::string& spec,
                       const std::string& ending) {
  return (installer.is_uv ? "uv" : "pip") + (ending.empty()
                                                 ? " got a " + spec + " without the library"
                                                 : " could not get " + spec + " (" + ending + ')');
}

// How it ended, as in os::Finished.
std::string run_installer(const WheelInstaller& installer, const std::string& spec,
                          const os::Path& into) {
  const os::ScopedVariables variables(installers_variables(into.parent_path()));
  std::vector<std::string> arguments = installer.arguments_for(into);
  arguments.push_back(spec);
  try {
    return os::run_in_view(installer.program, arguments);
  } catch (const std::system_error& failure) {
    return failure.what();
  }
}

// What is held can neither be judged nor moved.
void wait_for_files_in(const os::Path& folder) {
  std::error_code error;
  for (const fs::directory_entry& each : fs::recursive_directory_iterator(folder, error)) {
    if (os::stays_in_use(each)) {
      throw fs::filesystem_error("in use", each,
                                 std::make_error_code(std::errc::device_or_resource_busy));
    }
  }
}

// Returns whether it is in `into` now.
bool fetch_wheel(const Package& package, const Target& target, const os::Path& into,
                 std::vector<std::string>& failures) {
  std::error_code ignored;
  for (const WheelInstaller& installer : wheel_installers(target)) {
    const std::string ending = run_installer(installer, package.spec(), into);
    if (ending.empty()) wait_for_files_in(into);
    if (ending.empty() && has_its_library(package, into)) return true;
    failures.push_back(failure_of(installer, package.spec(), ending));
    remove_all(into, ignored);
  }
  return false;
}

// Takes what an earlier command has left in the scratch folder, as far as that goes.
void download(const Package& package, const Target& target, const os::Path& into) {
  const os::Path scratch = into.parent_path();
  wait_for_files_in(into);
  if (StoreEntry(into).is_whole() && has_its_library(package, into)) return;
  remove_all(into);
  std::vector<std::string> failures;
  try {
    if (has_archive(scratch) || !fetch_wheel(package, target, into, failures))
      fetch_archive(package, scratch, into);
    wait_for_files_in(into);
    if (!has_its_library(package, into))
      throw std::runtime_error("the archive does not have the library");
  } catch (const fs::filesystem_error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    failures.emplace_back(failure.what());
    const std::string text = "cannot fetch " + package.title() +
                             ", so your program was not changed: " + joined(failures, "; ");
    if (dynamic_cast<const NotOffered*>(&failure) != nullptr) throw NotOffered(text);
    throw std::runtime_error(text);
  }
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
         (package.library != nullptr || (release && package.preferred.has(*release)));
}

// Several releases of cuDNN can be there, each once. An entry that has this one is damaged.
os::Path entry_for(const Package& package, const std::string& version) {
  if (package.library != nullptr || !Version::parse(version)) return package.entry();
  for (const os::Path& entry : loader::store_entries()) {
    if (is_entry_of(package, entry) &&
        Version::parse(StoreEntry(entry).version()) == Version::parse(version))
      return entry;
  }
  return loader::store_folder() / (package.name() + '-' + version);
}

std::string users_text(const StoreUsers& users, const os::Path& entry) {
  std::vector<std::string> names;
  if (const auto roots = users.roots.find(entry); roots != users.roots.end()) {
    for (const os::Path& root : roots->second) names.push_back(to_text(root));
  }
  if (names.empty()) return users.known.contains(entry) ? "unused" : "no record of what uses it";
  return "used by " + joined(names, ", ");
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

  const os::Path into = scratch.folder / "new";
  for (const WheelInstaller& installer : wheel_installers(target)) {
    if (run_installer(installer, "patchelf", into).empty() && is_there(into / "bin/patchelf"))
      return use(into / "bin/patchelf");
  }
  throw NotOffered("cannot fetch patchelf");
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
