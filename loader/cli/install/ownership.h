// Whose a file is. An original is never lost, because nothing is ever overwritten, and nothing is
// deleted unless may_delete allows it.
#pragma once

#include "loader/cli/install/traces.h"

namespace cudnnshim::cli {

// Whether the file is, provably, still what an install put there.
bool is_ours(const Trace& trace);

enum class Backup {
  none,
  needed,      // It is the newest original.
  superseded,  // A newer original has the file's name.
  orphaned,    // The file has gone with its package.
};

// What the backup of a file is worth.
Backup judge_backup(const Traces& traces, const os::Path& file);

// True only for our own files and bookkeeping, and for a backup that is superseded or orphaned.
bool may_delete(const Traces& traces, const os::Path& file);

}  // namespace cudnnshim::cli
