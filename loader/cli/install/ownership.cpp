#include "loader/cli/install/ownership.h"

#include <algorithm>
#include <fstream>

#include "loader/cli/install/editing.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/packages.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

// Such as a linker script: it has contents, and is not even a damaged library.
bool is_other_kind_of_file(const os::Path& file) {
  const std::string_view magic = os::format == os::Format::pe ? "MZ" : "\177ELF";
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
  return (loader::LibraryFile::try_open(file) && !loader::is_shim_file(file) &&
          private_folders_of(file).empty()) ||
         (is_other_kind_of_file(file) && is_other_kind_of_file(backup));
}

// For a file that is missing. Someone may have removed only our copy, so that alone proves nothing.
bool has_lost_its_package(const Trace& trace) {
  return std::ranges::any_of(trace.claims, &Placed::is_packaged) &&
         !is_listed_by_a_package(trace.file);
}

}  // namespace

bool is_ours(const Trace& trace) {
  const os::Path& file = trace.file;
  if (is_start_up_file(file)) return true;
  if (!trace.claims.empty()) {
    return std::ranges::any_of(trace.claims, [&](const Placed& claim) {
      // An edit is never the only copy, whatever a record says.
      return has_fingerprint(file, claim.fingerprint) &&
             (!claim.is_edit || has_entry(backup_of(file)));
    });
  }
  // With every record lost: a program may ship the shim itself, but not with these beside it.
  if (has_entry(backup_of(file)) && !private_folders_of(file).empty()) return true;
  return is_plain_file(file) && (has_entry(backup_of(file)) || trace.has_start_up_file) &&
         loader::is_shim_file(file);
}

Backup judge_backup(const Traces& traces, const os::Path& file) {
  if (!has_entry(backup_of(file))) return Backup::none;
  const Trace trace = traces.of(file);
  if (!has_entry(file)) return has_lost_its_package(trace) ? Backup::orphaned : Backup::needed;
  // With every record lost, only the shim can be told from a newer original.
  const bool can_tell = !trace.claims.empty() || loader::level_of_front(file) != 0;
  return can_tell && supersedes(file, backup_of(file)) && !is_ours(trace) ? Backup::superseded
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
