#include "loader/cli/install/changes.h"

#include <fstream>
#include <iostream>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/os/folders.h"
#include "loader/os/lock.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

void delete_rubbish(const std::vector<os::Path>& files) {
  // What stays is deleted by the next command.
  std::error_code ignored;
  for (const os::Path& file : files) std::filesystem::remove(file, ignored);
}

[[noreturn]] void cannot_write_in(const os::Path& folder) {
  throw std::runtime_error("cannot write in " + to_text(folder) +
                           ": check its permissions, and the free space");
}

bool create_as(const os::Path& file, const WantedFile& wanted) {
  std::error_code error;
  if (wanted.kind == WantedFile::Kind::link) {
    os::is_windows ? create_hard_link(wanted.source, file, error)
                   : create_symlink(wanted.source, file, error);
    if (!error || !os::is_windows) return !error;
  }
  std::ofstream stream(file, std::ios::binary);
  if (wanted.kind == WantedFile::Kind::text) {
    stream << wanted.text;
  } else {
    stream << std::ifstream(wanted.source, std::ios::binary).rdbuf();
  }
  stream.close();
  // Whatever the umask: who can reach the folder must be able to read this. Some file systems have
  // no modes to set.
  permissions(file, std::filesystem::perms(wanted.level != 0 ? 0755 : 0644), error);
  // A copy that is cut short leaves the stream good.
  return stream && (wanted.source.empty() || file_size(file, error) == file_size(wanted.source));
}

}  // namespace

Changes::~Changes() {
  for (auto step = moves_.rbegin(); step != moves_.rend(); ++step) {
    std::error_code error;
    if (!has_entry(step->first)) rename(step->second, step->first, error);
    if (!has_entry(step->second)) continue;
    // To stop here leaves what a kill would have left.
    std::cerr << "cudnnshim: not all could be taken back: run the command again\n";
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
  put({file, WantedFile::Kind::text, {}, {}, contents});
}

void Changes::put(const WantedFile& wanted) {
  if (is_dry_run_) return;
  const os::Path unfinished = written_.emplace_back(unfinished_name(wanted.file));
  if (!create_as(unfinished, wanted)) cannot_write_in(wanted.file.parent_path());
  remove(wanted.file);
  move(unfinished, wanted.file);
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
  rename(from, to, error);
  if (error) {
    throw std::runtime_error("cannot rename " + to_text(from) + ": " + error.message() +
                             ". Check the permissions of its folder");
  }
  moves_.emplace_back(from, to);
}

void Changes::remove(const os::Path& file) {
  if (is_dry_run_ || !has_entry(file)) return;
  if (!may_delete(traces_, file)) {
    throw std::runtime_error(to_text(file) +
                             " is not cudnnshim's to delete: move it, and try again");
  }
  if (os::is_in_use(file)) {
    throw std::runtime_error("a running program has loaded " + to_text(file) +
                             ": close it and try again");
  }
  move(file, removed_.emplace_back(unfinished_name(file)));
}

void Changes::tell(const std::string& action) {
  told_.append(is_dry_run_ ? "would " : "").append(action).append("\n");
}

void Changes::commit() {
  moves_.clear();
  written_.clear();
  made_folders_.clear();
  delete_rubbish(removed_);
  if (!is_dry_run_) delete_rubbish(traces_.rubbish);
  delete_rubbish(removed_folders_);
  std::cout << told_;
}

}  // namespace cudnnshim::cli
