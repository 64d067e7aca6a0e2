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
}

// No name is used twice, or a step that is taken back could find it taken.
os::Path Changes::unfinished_name(const os::Path& file) const {
  return free_name(
      file, '-' + std::to_string(written_.size() + removed_.size()).append(unfinished_ending));
}

void Changes::write(const os::Path& file, const std::string& contents, bool is_library) {
  if (is_dry_run_) return;
  const os::Path unfinished = written_.emplace_back(unfinished_name(file));
  std::ofstream stream(unfinished, std::ios::binary);
  stream << contents;
  stream.close();
  if (!stream) {
    throw std::runtime_error("cannot write in " + to_text(file.parent_path()) +
                             ": check its permissions, and the free space");
  }
  // Whatever the umask: who can reach the folder must be able to read this. Some file systems have
  // no modes to set.
  std::error_code ignored;
  permissions(unfinished, std::filesystem::perms(is_library ? 0755 : 0644), ignored);
  remove(file);
  move(unfinished, file);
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
  delete_rubbish(removed_);
  if (!is_dry_run_) delete_rubbish(traces_.rubbish);
  std::cout << told_;
}

}  // namespace cudnnshim::cli
