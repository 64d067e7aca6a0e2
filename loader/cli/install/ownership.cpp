#include "loader/cli/install/ownership.h"

#include <algorithm>
#include <fstream>

#include "loader/cli/install/files.h"
#include "loader/cli/install/packages.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/target/target.h"
#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {
namespace {

bool is_whole_library(const os::Path& file) {
  try {
    const loader::LibraryFile library(file);
    return true;
  } catch (const loader::BadFile&) {
    return false;
  }
}

// Such as a linker script: it has contents, and is not even a damaged library.
bool is_other_kind_of_file(const os::Path& file) {
  const std::string_view magic = os::is_windows ? "MZ" : "\177ELF";
  std::string start(magic);  // What cannot be read counts as a library.
  if (is_plain_file(file))
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start != magic;
}

// An edit of our copy is no original, and neither is half of a download or a link to the backup.
bool supersedes(const os::Path& file, const os::Path& backup) {
  std::error_code error;
  if (is_symlink(file) && is_symlink(backup) && read_symlink(file) == read_symlink(backup)) {
    return true;
  }
  if (is_symlink(file) && equivalent(file, backup, error)) return false;
  return (is_whole_library(file) && !loader::is_shim_file(file)) ||
         (is_other_kind_of_file(file) && is_other_kind_of_file(backup));
}

// For a file that is missing. Someone may have removed only our copy, so that alone proves nothing.
bool has_lost_its_package(const Traces& traces, const os::Path& file) {
  if (is_listed_by_a_package(file)) return false;
  if (std::ranges::any_of(traces.of(file).claims, &Placed::is_packaged)) return true;
  // With no word of a package: its folder has been emptied, and nothing asks for the file.
  const auto is_from_install = [&](const os::Path& entry) {
    return to_text(entry.filename()).find("cudnnshim") != std::string::npos ||
           is_ours(traces.of(entry));
  };
  const auto asks_for_it = [&](const Client& client) {
    return path_key(file.parent_path() / to_path(client.cudnn_name)) == path_key(file);
  };
  return !loader::package_folder_of(file).empty() &&
         std::ranges::all_of(entries_of(file.parent_path()), is_from_install) &&
         std::ranges::none_of(read_target(traces.folder).clients, asks_for_it);
}

}  // namespace

bool is_ours(const Trace& trace) {
  const os::Path& file = trace.file;
  if (is_start_up_file(file)) return true;
  if (!trace.claims.empty()) {
    return std::ranges::any_of(trace.claims, [&](const Placed& claim) {
      return has_fingerprint(file, claim.fingerprint);
    });
  }
  // With every record lost: a program may ship the shim itself, but not with these beside it.
  return is_plain_file(file) && (has_entry(backup_of(file)) || trace.has_start_up_file) &&
         loader::is_shim_file(file);
}

Backup judge_backup(const Traces& traces, const os::Path& file) {
  if (!has_entry(backup_of(file))) return Backup::none;
  if (!has_entry(file))
    return has_lost_its_package(traces, file) ? Backup::orphaned : Backup::needed;
  return supersedes(file, backup_of(file)) && !is_ours(traces.of(file)) ? Backup::superseded
                                                                        : Backup::needed;
}

bool may_delete(const Traces& traces, const os::Path& file) {
  const std::string name = to_text(file.filename());
  if (name.ends_with(unfinished_ending)) return true;
  if (name == record_name || name.ends_with(receipt_ending)) return is_plain_file(file);
  if (!name.ends_with(loader::set_aside_ending)) return is_ours(traces.of(file));
  const Backup backup = judge_backup(traces, os::Path(file).replace_extension());
  return backup == Backup::superseded || backup == Backup::orphaned;
}

}  // namespace cudnnshim::cli
