#include "loader/cli/install/changes.h"

#include <cerrno>
#include <fstream>
#include <iostream>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/os/conventions.h"
#include "loader/os/folders.h"
#include "loader/os/held_files.h"
#include "loader/os/text.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::cli {
namespace {

void delete_rubbish(const std::vector<os::Path>& files) {
  // What stays is deleted by the next command.
  std::error_code ignored;
  for (const os::Path& file : files) std::filesystem::remove(file, ignored);
}

[[noreturn]] void cannot_write_in(const os::Path& folder) {
  require_writable(folder);
  throw std::runtime_error("cannot write in " + to_text(folder) +
                           ": check its permissions, and the free space");
}

bool create_as(const os::Path& file, const WantedFile& wanted, const os::Path& patchelf) {
  using enum WantedFile::Kind;
  std::error_code error;
  if (wanted.kind == text) {
    if (!write_file(file, wanted.text)) return false;
  } else if (wanted.kind == link) {
    create_symlink(wanted.source, file, error);
  } else {
    copy_file(wanted.kind == edit ? wanted.file : wanted.source, file, error);
  }
  if (error || wanted.kind == link) return !error;
  if (wanted.kind == edit) {
    apply(wanted.edit, patchelf, file);
    // make goes by the time.
    last_write_time(file, last_write_time(wanted.file), error);
  }
  // Whatever the umask: who can reach the folder must be able to read this. Some file systems have
  // no modes to set.
  permissions(file,
              wanted.kind == edit ? status(wanted.file).permissions()
                                  : std::filesystem::perms(wanted.level != 0 ? 0755 : 0644),
              error);
  return true;
}

}  // namespace

void require_writable(os::Path folder) {
  while (!is_there(folder) && folder.has_relative_path()) folder = folder.parent_path();
  // Only trying tells, since permissions, elevation and read-only disks all have a say.
  const os::Path trial = free_name(folder / record_name, unfinished_ending);
  errno = 0;
  if (std::ofstream(trial).is_open()) return delete_rubbish({trial});
  if (errno != EACCES && errno != EPERM && errno != EROFS) return;
  throw std::runtime_error(
      "cannot write in " + to_text(folder) + ": " +
      (loader::is_in_packaged_app(folder / "")
           ? "Windows lets nobody change an app from the Microsoft Store"
           : os::by_system("check its permissions. Run this as its owner, or start the program "
                           "with `cudnnshim run`, which changes no file",
                           "its permissions need an administrator. Open a terminal with \"Run as "
                           "administrator\", and give the same command there. If that is another "
                           "account, first set CUDNNSHIM_STORE to a folder that you can read")));
}

Changes::~Changes() {
  for (auto step = moves_.rbegin(); step != moves_.rend(); ++step) {
    std::error_code error;
    if (!has_entry(step->first)) os::rename_patiently(step->second, step->first, error);
    if (!has_entry(step->second)) continue;
    // To stop here leaves what a kill would have left.
    std::cerr << "cudnnshim: some changes could not be undone: run the command again\n";
    break;
  }
  delete_rubbish(written_);
  delete_rubbish(made_folders_);
}

// No name is used twice, or a step that is taken back could find it taken.
os::Path Changes::unfinished_name(const os::Path& file) const {
  return free_name(
      file, '-' + std::to_string(written_.size() + removed_.size()).append(unfinished_ending));
}

void Changes::write(const os::Path& file, const std::string& contents) {
  const os::Path prepared = prepare({file, WantedFile::Kind::text, {}, {}, contents});
  remove(file);
  move(prepared, file);
}

os::Path Changes::prepare(const WantedFile& wanted, const os::Path& patchelf) {
  if (is_dry_run_) return {};
  os::Path unfinished = written_.emplace_back(unfinished_name(wanted.file));
  if (!create_as(unfinished, wanted, patchelf)) cannot_write_in(wanted.file.parent_path());
  return unfinished;
}

void Changes::exchange(const os::Path& prepared, const os::Path& file, os::Path kept) {
  if (is_dry_run_) return;
  if (kept.empty()) kept = removed_.emplace_back(unfinished_name(file));
  std::error_code error;
  create_hard_link(file, kept, error);
  if (error) {
    move(file, kept);
    return move(prepared, file);
  }
  written_.push_back(kept);
  os::rename_patiently(prepared, file);
  written_.pop_back();
  moves_.insert(moves_.end(), {{file, kept}, {prepared, file}});
}

void Changes::make_folder(const os::Path& folder) {
  if (is_dry_run_ || is_there(folder)) return;
  std::error_code error;
  if (!create_directory(made_folders_.emplace_back(folder), error))
    cannot_write_in(folder.parent_path());
  permissions(folder, std::filesystem::perms(0755), error);
}

void Changes::remove_folder(const os::Path& folder) {
  if (!is_dry_run_) removed_folders_.push_back(folder);
}

void Changes::move(const os::Path& from, const os::Path& to) {
  if (is_dry_run_) return;
  if (has_entry(to))
    throw std::runtime_error(to_text(to) + " is in the way: move it, and try again");
  std::error_code error;
  os::rename_patiently(from, to, error);
  if (error) {
    throw std::runtime_error(
        "cannot rename " + to_text(from) + ": " + error.message() +
        os::by_system(
            ". Check the permissions of its folder",
            ". Close the programs that use it, or wait for the virus scanner, and try again"));
  }
  moves_.emplace_back(from, to);
}

void Changes::remove(const os::Path& file) {
  if (is_dry_run_ || !has_entry(file)) return;
  if (!may_delete(traces_, file)) {
    throw std::runtime_error(to_text(file) +
                             " is not cudnnshim's to delete: move it, and try again");
  }
  if (os::stays_in_use(file)) {
    throw std::runtime_error("a running program has loaded " + to_text(file) +
                             ": close it and try again");
  }
  move(file, removed_.emplace_back(unfinished_name(file)));
}

void Changes::commit() {
  moves_.clear();
  written_.clear();
  made_folders_.clear();
  delete_rubbish(removed_);
  if (!is_dry_run_) delete_rubbish(traces_.rubbish);
  delete_rubbish(removed_folders_);
}

}  // namespace cudnnshim::cli
