// The record is written before anything else changes, and every change is one rename. So at any
// moment uninstall can tell, from the files alone, how far each one has got.
#include "loader/cli/install/install.h"

#include <algorithm>
#include <iostream>

#include "loader/cli/install/plan.h"
#include "loader/cli/install/record.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

namespace fs = std::filesystem;

os::Path set_aside(os::Path file) { return file += loader::set_aside_ending; }

void tell(bool is_dry_run, std::string_view action, const Placed& placed) {
  std::cout << (is_dry_run ? "would " : "") << action << ' ' << placed.file;
  if (placed.level != 0) std::cout << " (level " << placed.level << ')';
  std::cout << '\n';
}

void undo(const os::Path& folder, const Placed& placed, bool was_complete, bool is_dry_run) {
  const os::Path file = folder / to_path(placed.file);
  const bool is_ours = is_intact(folder, placed);
  const bool has_original = has_entry(set_aside(file));
  // After a complete install, a file that has gone was removed with its package.
  const bool restores = has_original && (is_ours || (!was_complete && !has_entry(file)));
  if (restores || is_ours || has_entry(file)) {
    tell(is_dry_run, restores ? "restore" : is_ours ? "remove" : "keep the changed", placed);
  }
  if (is_dry_run) return;
  fs::remove(unfinished(file));
  if (restores) return fs::rename(set_aside(file), file);
  if (is_ours) fs::remove(file);
  fs::remove(set_aside(file));
}

void place(const os::Path& folder, const Step& step) {
  const os::Path file = folder / to_path(step.placed.file);
  write_unfinished(file, step.contents);
  if (step.placed.level != 0) {
    fs::permissions(unfinished(file), fs::perms(0755));  // As libraries are installed.
  }
  if (step.placed.replaces) fs::rename(file, set_aside(file));
  fs::rename(unfinished(file), file);
}

}  // namespace

void install(const Target& target, bool is_dry_run) {
  if (target.kind != Target::Kind::python && target.kind != Target::Kind::application) {
    throw UsageError(to_text(target.path) +
                     " is not a Python environment, or a folder with a program that uses cuDNN");
  }
  const os::Path& folder = target.path;
  std::vector<Step> steps;
  if (const std::optional<Record> earlier = read_record(folder)) {
    const auto intact = [&](const Placed& placed) { return is_intact(folder, placed); };
    if (earlier->is_complete && std::ranges::all_of(earlier->files, intact) &&
        std::ranges::equal(plan_install(target, *earlier), earlier->files, {}, &Step::placed)) {
      std::cout << "the shim is installed already in " << to_text(folder) << '\n';
      return;
    }
    uninstall(folder, is_dry_run);
    if (is_dry_run) {
      std::cout << "would then install again\n";
      return;
    }
    steps = plan_install(read_target(folder), {});
  } else {
    steps = plan_install(target, {});
  }

  Record record;
  for (const Step& step : steps) record.files.push_back(step.placed);
  if (!is_dry_run) write_record(folder, record);
  for (const Step& step : steps) {
    tell(is_dry_run, step.placed.replaces ? "replace" : "add", step.placed);
    if (!is_dry_run) place(folder, step);
  }
  record.is_complete = true;
  if (!is_dry_run) write_record(folder, record);
}

void uninstall(const os::Path& folder, bool is_dry_run) {
  const std::optional<Record> record = read_record(folder);
  if (record) {
    // The last first, so that no start-up file outlives the library that it loads.
    for (auto placed = record->files.rbegin(); placed != record->files.rend(); ++placed) {
      undo(folder, *placed, record->is_complete, is_dry_run);
    }
  } else {
    std::cout << "the shim is not installed in " << to_text(folder) << '\n';
  }
  if (!is_dry_run) remove_record(folder);
}

}  // namespace cudnnshim::cli
