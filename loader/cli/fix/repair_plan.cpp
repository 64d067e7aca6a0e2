#include "loader/cli/fix/repair_plan.h"

#include <iostream>

#include "loader/cli/doctor/wording.h"
#include "loader/cli/fix/archives.h"
#include "loader/cli/fix/store.h"
#include "loader/cli/install/install.h"
#include "loader/cli/install/root.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

constexpr Label step_label{"  -"}, detail_label{"   "};

}  // namespace

std::set<os::Path> files_to_edit(const Diagnosis& diagnosis) {
  std::set<os::Path> files;
  for (const ExaminedClient* each : diagnosis.curable())
    files.insert(each->route.edited.begin(), each->route.edited.end());
  return files;
}

FileChanges deliver(const Diagnosis& diagnosis, const os::Path& patchelf, bool is_dry_run,
                    const std::function<void()>& check) {
  return carry_out(
      diagnosis.target, [&](const Traces& traces) { return diagnosis.repair(traces); }, patchelf,
      is_dry_run, check);
}

void show_downloads(const std::vector<Package>& packages) {
  uintmax_t download = 0;
  uintmax_t unpacked = 0;
  for (const Package& package : packages) {
    say("fetch " + package.title() + " (" + package.spec() + ", about " +
            megabytes(package.download_size()) + ')',
        step_label);
    download += package.download_size();
    unpacked += package.unpacked_size();
  }
  if (!packages.empty())
    say("about " + megabytes(download) + " to download, which takes " + megabytes(unpacked) +
            " in " + to_text(required_store()),
        detail_label);
}

void show_plan(const Diagnosis& diagnosis, const std::vector<Package>& packages, bool is_dry_run,
               bool has_patchelf) {
  const os::Path root = install_root(diagnosis.target);
  say("The plan:");
  show_downloads(packages);
  std::vector<const Start*> clients;
  for (const ExaminedClient* each : diagnosis.curable()) {
    if (each->route.obstacle.empty() && !each->route.placements.empty())
      clients.push_back(&each->start);
  }
  const auto shortened = [&](const std::string& text) {
    return with_short_paths(text, diagnosis.target);
  };
  // Which files those are depends on what is fetched.
  FileChanges changes;
  if (packages.empty() && diagnosis.has_repair) {
    const Traces traces(root, Traces::Search::record_only);
    changes =
        is_dry_run ? deliver(diagnosis, {}, true) : changes_for(diagnosis.repair(traces), traces);
    FileChanges unedited = changes;  // Each edit has a line of its own.
    std::erase_if(unedited, [](auto& each) { return each.kind == FileChange::Kind::edit; });
    if (changes.empty() || !unedited.empty())
      say(summary_of(unedited, false) + " in " + to_text(root), step_label);
  } else if (!clients.empty()) {
    say("add the missing libraries to " + to_text(root) + ", for " + shortened(names_of(clients)) +
            " (any original is kept)",
        step_label);
  }
  const std::set<os::Path> edited = files_to_edit(diagnosis);
  for (const os::Path& file : edited)
    say("edit the RPATH of " + shortened(to_text(file)) + " (the original is kept)", step_label);
  if (!edited.empty() && !has_patchelf)
    say("fetch patchelf (GPL) to make that edit, and delete it afterwards", step_label);
  for (const WordedFinding& each : worded_findings(diagnosis)) {
    if (each.is_of_earlier_repair)
      say("update an earlier repair: " + shortened(each.cause), step_label);
  }
  for (const FileChange& each : is_dry_run ? changes : FileChanges{})
    std::cout << Terminal().verbatim(line_for(each, root, false));
}

}  // namespace cudnnshim::cli
