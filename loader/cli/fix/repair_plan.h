// What `fix` will do for a diagnosis, and how that is shown before it asks.
#pragma once

#include <functional>
#include <set>

#include "loader/cli/doctor/diagnosis.h"
#include "loader/cli/install/changes.h"

namespace cudnnshim::cli {

std::set<os::Path> files_to_edit(const Diagnosis& diagnosis);

// Changes the target. If `check` then throws, the changes are taken back.
FileChanges deliver(const Diagnosis& diagnosis, const os::Path& patchelf, bool is_dry_run,
                    const std::function<void()>& check = {});

void show_downloads(const std::vector<Package>& packages);
// A dry run names each file.
void show_plan(const Diagnosis& diagnosis, const std::vector<Package>& packages, bool is_dry_run,
               bool has_patchelf);

}  // namespace cudnnshim::cli
