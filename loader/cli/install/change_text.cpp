#include "loader/cli/install/change_text.h"

#include <array>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/terminal/phrases.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"

namespace cudnnshim::cli {
namespace {

using ChangeKind = FileChange::Kind;

std::string verb_for(ChangeKind kind, bool is_done) {
  constexpr std::array now{"replace", "edit", "update", "add", "restore", "remove", "keep"};
  constexpr std::array past{"replaced", "edited",  "updated", "added",
                            "restored", "removed", "kept"};
  return (is_done ? past : now).at(static_cast<size_t>(kind));
}

}  // namespace

FileChange change_for(const WantedFile& wanted, const Traces& traces) {
  return {!has_entry(wanted.file)           ? ChangeKind::add
          : wanted.is_edit                  ? ChangeKind::edit
          : is_ours(traces.of(wanted.file)) ? ChangeKind::update
                                            : ChangeKind::replace,
          wanted.file};
}

FileChanges changes_for(const InstallPlan& plan, const Traces& traces) {
  FileChanges changes;
  for (const WantedFile& each : plan.files) {
    if (each.is_new) changes.push_back(change_for(each, traces));
  }
  for (const os::Path& file : plan.obsolete) {
    if (judge_backup(traces, file) == Backup::needed) {
      changes.push_back({ChangeKind::restore, file});
    } else if (is_ours(traces.of(file))) {
      changes.push_back({ChangeKind::remove, file});
    }
  }
  return changes;
}

std::string line_for(const FileChange& change, const os::Path& root, bool is_done) {
  const std::string line = (is_done ? "" : "would ") + verb_for(change.kind, is_done) + ' ' +
                           name_below(root, change.file);
  if (change.kind == ChangeKind::keep_changed) {
    return line + (change.kept_as.empty() ? "" : " as " + to_text(change.kept_as.filename())) +
           ", because it was modified after cudnnshim installed it";
  }
  const int level = change.kind <= ChangeKind::add ? loader::level_of_front(change.file) : 0;
  return line +
         (level != 0 ? " (cudnnshim, standing in for cuDNN " + std::to_string(level) + ')' : "");
}

std::string summary_of(const FileChanges& changes, bool is_done) {
  using enum FileChange::Kind;
  std::vector<std::string> parts;
  for (const ChangeKind kind : {replace, edit, update, add, restore, remove}) {
    const size_t count = std::ranges::count(changes, kind, &FileChange::kind);
    if (count == 0) continue;
    const char* originals = kind > edit  ? ""
                            : count == 1 ? " (the original is kept)"
                                         : " (the originals are kept)";
    parts.push_back(verb_for(kind, is_done) + ' ' +
                    (parts.empty() ? counted(count, "file") : std::to_string(count)) + originals);
  }
  return parts.empty() ? verb_for(update, is_done) + " the record of installed files"
                       : listed(parts, parts.size());
}

}  // namespace cudnnshim::cli
