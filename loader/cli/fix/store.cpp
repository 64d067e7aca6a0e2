#include "loader/cli/fix/store.h"

#include <chrono>
#include <iostream>
#include <random>
#include <thread>

#include "loader/cli/doctor/path_text.h"
#include "loader/cli/fix/archives.h"
#include "loader/formats/names.h"
#include "loader/os/command.h"
#include "loader/os/folders.h"
#include "loader/os/lock.h"
#include "loader/os/text.h"
#include "loader/places/store.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_start = ".cudnnshim-unfinished-";

// Whatever the umask: an image is built by one user and run by another.
void let_all_read(const os::Path& path) {
  using enum fs::perms;
  std::error_code ignored;  // Some file systems have no modes to set.
  if (is_symlink(path)) return;
  permissions(path,
              group_read | others_read | (is_directory(path) ? group_exec | others_exec : none),
              fs::perm_options::add, ignored);
}

// The store's lock, and a folder in it that is gone afterwards.
class Scratch {
 public:
  explicit Scratch(const os::Path& store) {
    using namespace std::chrono_literals;
    // With no limit, since a download takes as long as it takes.
    for (auto waited = 0ms; !lock_.try_take(canonical(store)); waited += 20ms) {
      if (waited == 1s) std::cerr << "waiting for another command that is using the store\n";
      std::this_thread::sleep_for(20ms);
    }
    std::error_code error;
    for (const os::Path& left : entries_of(store, scratch_start)) remove_all(left, error);
    // A new name, since the pip or curl of a command that was killed may still be writing.
    folder = store / (std::string(scratch_start) + std::to_string(std::random_device()()));
    if (!create_directory(folder, error)) {
      throw std::runtime_error("cannot write in " + to_text(store) + " (" + error.message() +
                               "): set " + loader::store_variable + " to another folder");
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;  // What stays is deleted by the next command.
    remove_all(folder, ignored);
  }

  os::Path folder;

 private:
  os::FolderLock lock_;
};

// pip and uv unpack in the temporary folder, which is often too small for these.
class InstallersVariables {
 public:
  explicit InstallersVariables(const os::Path& scratch) {
    const std::map<std::string, std::string> wanted{
        {os::is_windows ? "TMP" : "TMPDIR", to_text(scratch)},
        {"PIP_REQUIRE_VIRTUALENV", "0"},
        {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
        {"PIP_ROOT_USER_ACTION", "ignore"},
        {"PIP_PREFIX", ""},
        {"PIP_ROOT", ""},
        {"PIP_CONSTRAINT", ""}};
    for (const auto& [name, value] : wanted) {
      before_[name] = os::environment(name.c_str());
      os::set_variable(name.c_str(), value);
    }
  }
  InstallersVariables(const InstallersVariables&) = delete;
  InstallersVariables& operator=(const InstallersVariables&) = delete;
  ~InstallersVariables() {
    for (const auto& [name, value] : before_) {
      value ? os::set_variable(name.c_str(), *value) : os::unset_variable(name.c_str());
    }
  }

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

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

// Returns whether it is in `into` now.
bool fetch_wheel(const Package& package, const Target& target, const os::Path& into,
                 std::vector<std::string>& failures) {
  const InstallersVariables variables(into.parent_path());
  std::vector<std::string> specs{package.spec()};
  // A release with a known fault, of which the doctor warns, is better than none.
  if (package.allowed != package.preferred) specs.push_back(package.spec(package.allowed));
  for (const std::string& spec : specs) {
    for (const WheelInstaller& installer : wheel_installers(target)) {
      std::vector<std::string> arguments = installer.arguments_for(into);
      arguments.push_back(spec);
      remove_all(into);
      const std::string ending = os::run_in_view(installer.program, arguments);
      if (ending.empty() && has_its_library(package, into)) return true;
      failures.push_back(failure_of(installer, spec, ending));
    }
  }
  remove_all(into);
  return false;
}

uintmax_t size_below(const os::Path& folder) {
  uintmax_t size = 0;
  for (const fs::directory_entry& each : fs::recursive_directory_iterator(folder)) {
    if (!each.is_symlink() && each.is_regular_file()) size += each.file_size();
  }
  return size;
}

// pip and fetch_archive() both leave a folder NAME-VERSION.dist-info.
std::string version_in(const os::Path& entry) {
  for (const os::Path& each : entries_of(entry, "nvidia_")) {
    const std::string name = to_text(each.stem());
    if (each.extension() == ".dist-info") return name.substr(name.rfind('-') + 1);
  }
  return "an unknown version";
}

}  // namespace

os::Path required_store() {
  os::Path store = loader::store_folder();
  if (!store.empty()) return store;
  throw std::runtime_error(
      std::string("there is no place for the store that only you can add to: set ") +
      loader::store_variable + " to a folder of your own");
}

Store::Store() {
  for (const os::Path& entry : loader::store_entries()) at_start_[entry] = last_write_time(entry);
}

void Store::fetch(const Package& package, const Target& target) {
  const os::Path store = required_store();
  std::vector<os::Path> missing;
  for (os::Path each = store; !has_entry(each) && each.has_relative_path();
       each = each.parent_path())
    missing.push_back(each);
  std::error_code error;
  create_directories(store, error);
  if (error)
    throw std::runtime_error("cannot make " + to_text(store) + " (" + error.message() + "): set " +
                             loader::store_variable + " to another folder");
  for (const os::Path& each : missing) let_all_read(each);

  const Scratch scratch(store);
  const os::Path entry = package.entry();
  if (is_there(entry) && at_start_[entry] != last_write_time(entry)) return;
  std::cerr << "Fetching " << package.title() << '\n';
  const os::Path into = scratch.folder / "new";
  std::vector<std::string> failures;
  try {
    if (!fetch_wheel(package, target, into, failures)) fetch_archive(package, scratch.folder, into);
    if (!has_its_library(package, into))
      throw std::runtime_error("the archive does not have the library");
  } catch (const std::runtime_error& failure) {
    failures.emplace_back(failure.what());
    // pip has removed what it wrote, so the disk is no longer quite full.
    constexpr uintmax_t enough = 3'000'000'000;
    if (const uintmax_t left = space(store, error).available; left < enough) {
      failures.push_back("the disk has only " + megabytes(left) +
                         " of free space, which may be too little: " + loader::store_variable +
                         " puts the store on another");
    }
    throw std::runtime_error("cannot fetch " + package.title() +
                             ", and the target is as it was: " + joined(failures, "; "));
  }
  let_all_read(into);
  for (const fs::directory_entry& each : fs::recursive_directory_iterator(into)) let_all_read(each);
  if (has_entry(entry)) rename(entry, scratch.folder / "old");
  rename(into, entry);
}

void list_store() {
  const std::vector<os::Path> entries = loader::store_entries();
  std::cout << without_home("The store is " + to_text(required_store()))
            << (entries.empty() ? ", and is empty.\n" : ":\n");
  for (const os::Path& entry : entries) {
    std::cout << "  " << to_text(entry.filename()) << ": " << version_in(entry) << ", "
              << megabytes(size_below(entry)) << '\n';
  }
}

// Only its entries, since the variable may name a folder that has other things.
void clear_store() {
  const os::Path store = required_store();
  if (!is_there(store)) return list_store();
  const Scratch scratch(store);
  const std::vector<os::Path> entries = loader::store_entries();
  for (const os::Path& entry : entries) {
    rename(entry, scratch.folder / entry.filename());
    std::cout << "removed " << to_text(entry.filename()) << '\n';
  }
  std::cout << (entries.empty() ? "The store is empty.\n"
                                : "A program that used these needs `cudnnshim fix` again.\n");
}

}  // namespace cudnnshim::cli
