// What `install`, `uninstall` and `fix` tell of the files that they change.
#pragma once

#include "loader/cli/install/plan.h"

namespace cudnnshim::cli {

struct FileChange {
  enum class Kind { replace, edit, update, add, restore, remove, keep_changed };

  Kind kind;
  os::Path file;
  os::Path kept_as{};  // For one that someone has changed, and that is in the way.
};
using FileChanges = std::vector<FileChange>;

// What it would mean to put that file in place now.
FileChange change_for(const WantedFile& wanted, const Traces& traces);
FileChanges changes_for(const InstallPlan& plan, const Traces& traces);

// "replaced lib/libcudnn.so.8 (...)", or "would replace ...".
std::string line_for(const FileChange& change, const os::Path& root, bool is_done);
// "replace 1 file (the original is kept) and add 2", or the same in the past.
std::string summary_of(const FileChanges& changes, bool is_done);

}  // namespace cudnnshim::cli
