// Both commands go by the files as they are now, so either can follow a kill, an upgrade, or a
// command on a folder above or below.
#include "loader/cli/install/install.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "loader/cli/install/changes.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/packages.h"
#include "loader/cli/install/reach.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/target/environment.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/lock.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

void wait_for(os::FolderLock& lock, const os::Path& folder) {
  using namespace std::chrono_literals;
  constexpr auto pause = 10ms;
  for (auto waited = 0ms; !lock.try_take(folder); waited += pause) {
    if (waited == 2s) std::cerr << "waiting for another command that has locked the target\n";
    if (waited == 2min) {
      throw std::runtime_error(to_text(folder) + " is still locked: try again when the other " +
                               "command has ended");
    }
    std::this_thread::sleep_for(pause);
  }
}

class Installer {
 public:
  Installer(const Traces& traces, bool is_dry_run)
      : traces_(traces), record_(traces.folder / record_name), changes_(traces, is_dry_run) {
    for (const auto& [key, trace] : traces.files) {
      if (std::ranges::any_of(traces.of(trace.file).claims, &Placed::has_own_folder))
        own_folders_.insert(trace.file.parent_path());
    }
  }

  void install(const std::vector<WantedFile>& plan) {
    Record record{true, {}};
    for (const WantedFile& wanted : plan) record.files.push_back(describe(wanted));
    const auto is_in_place = [&](const Placed& placed) {
      return has_fingerprint(placed.file, placed.fingerprint) && is_ours(traces_.of(placed.file));
    };
    const auto has_receipt = [](const Placed& placed) {
      return holds(receipt_of(placed.file), {true, {placed}});
    };
    if (holds(record_, record) && std::ranges::all_of(record.files, is_in_place) &&
        std::ranges::all_of(record.files, has_receipt)) {
      changes_.commit();
      std::cout << "the shim is installed already in " << to_text(traces_.folder) << '\n';
      return;
    }

    const Record earlier{false, traces_.record.value_or(Record{}).files};
    changes_.write(record_, record_text(record_, earlier));
    std::set<std::string> wanted_keys;
    for (const WantedFile& wanted : plan) wanted_keys.insert(path_key(wanted.file));
    for (auto placed = earlier.files.rbegin(); placed != earlier.files.rend(); ++placed) {
      if (!wanted_keys.contains(path_key(placed->file))) undo(placed->file);
    }
    for (size_t i = 0; i < plan.size(); ++i) {
      const Placed& placed = record.files[i];
      if (!is_in_place(placed)) {
        place(placed, plan[i]);
      } else {
        if (!has_receipt(placed)) write_receipt(placed);
        tell("keep", placed.file);
      }
    }
    changes_.write(record_, record_text(record_, record));
    changes_.commit();
  }

  void uninstall() {
    // The start-up files first, so that none outlives the library that it loads.
    for (const bool start_up : {true, false}) {
      for (const auto& [key, trace] : traces_.files) {
        if ((trace.file.extension() == ".pth") == start_up) undo(trace.file);
      }
    }
    for (const os::Path& record : traces_.records) changes_.remove(record);
    changes_.commit();
    if (traces_.files.empty() && traces_.records.empty()) {
      std::cout << "the shim is not installed in " << to_text(traces_.folder) << '\n';
    }
  }

 private:
  static bool holds(const os::Path& file, const Record& record) {
    return has_fingerprint(file, fingerprint(record_text(file, record)));
  }

  [[nodiscard]] bool is_foreign(const os::Path& file) const {
    return has_entry(file) && !is_ours(traces_.of(file));
  }

  [[nodiscard]] Placed describe(const WantedFile& wanted) const {
    const bool replaces =
        is_foreign(wanted.file) || judge_backup(traces_, wanted.file) == Backup::needed;
    const os::Path folder = wanted.file.parent_path();
    return {wanted.file,
            wanted.fingerprint,
            wanted.level,
            replaces,
            replaces && is_listed_by_a_package(wanted.file),
            !is_there(folder) || own_folders_.contains(folder)};
  }

  void place(const Placed& placed, const WantedFile& wanted) {
    const os::Path& file = placed.file;
    changes_.make_folder(file.parent_path());
    if (keep_newest_original(file) != Backup::needed && is_foreign(file)) {
      changes_.move(file, backup_of(file));
    }
    // The receipt changes while nothing has the name, so it is never about another file.
    changes_.remove(file);
    write_receipt(placed);
    changes_.put(wanted);
    tell(placed.replaces ? "replace" : "add", file);
  }

  void undo(const os::Path& file) {
    const bool was_ours = is_ours(traces_.of(file));
    const bool restores = keep_newest_original(file) == Backup::needed;
    if (restores || has_entry(file)) {
      tell(restores ? "restore" : was_ours ? "remove" : "keep the changed", file);
    }
    if (was_ours) changes_.remove(file);
    if (restores) changes_.move(backup_of(file), file);
    changes_.remove(receipt_of(file));
    if (own_folders_.contains(file.parent_path())) changes_.remove_folder(file.parent_path());
  }

  // Of a foreign file and a backup, only the newest original stays under either name.
  Backup keep_newest_original(const os::Path& file) {
    const Backup backup = judge_backup(traces_, file);
    if (backup != Backup::needed) {
      changes_.remove(backup_of(file));
    } else if (is_foreign(file)) {
      const os::Path kept = free_name(file, ".changed");
      changes_.move(file, kept);
      changes_.tell("keep the changed " + name_below(traces_.folder, file) + " as " +
                    to_text(kept.filename()));
    }
    return backup;
  }

  void write_receipt(const Placed& placed) {
    const os::Path receipt = receipt_of(placed.file);
    changes_.write(receipt, record_text(receipt, {true, {placed}}));
  }

  void tell(const std::string& action, const os::Path& file) {
    const int level = loader::level_of_front(file);
    changes_.tell(action + ' ' + name_below(traces_.folder, file) +
                  (level != 0 ? " (the shim, as cuDNN " + std::to_string(level) + ')' : ""));
  }

  const Traces& traces_;
  os::Path record_;
  Changes changes_;
  std::set<os::Path> own_folders_;
};

os::Path required_root(const Target& target) {
  os::Path root = install_root(target);
  if (!root.empty()) return root;
  if (target.kind == Target::Kind::none) {
    throw UsageError("name a program, its folder or its Python environment");
  }
  throw std::runtime_error(
      "that program has no folder of its own: start it with `cudnnshim run` instead");
}

}  // namespace

void install(const Target& target, const InstallRequest& request, bool is_dry_run) {
  if (target.kind == Target::Kind::cudnn && target.fronts.empty() && is_whole_root(target)) {
    throw UsageError(
        to_text(target.path) +
        " is not a Python environment, and has neither cuDNN nor a program that uses it");
  }
  const os::Path root = required_root(target);
  os::FolderLock lock;
  wait_for(lock, root);
  const Traces traces(
      root, is_whole_root(target) ? Traces::Search::whole_folder : Traces::Search::record_only);
  const InstallPlan plan = plan_install(target, traces, request);
  if (plan.files.empty()) {
    throw std::runtime_error(
        !plan.notes.empty()
            ? plan.notes[0]
            : "nothing in " + to_text(root) +
                  " loads cuDNN as a library, or lacks a CUDA library that this machine has");
  }
  Installer(traces, is_dry_run).install(plan.files);
  for (const std::string& note : plan.notes) std::cerr << "note: " << note << '\n';
}

void uninstall(const std::string& typed, bool is_dry_run) {
  const os::Path path = typed.empty() ? active_environment().value_or("") : resolve(typed);
  // What has become of its programs does not matter, so a folder is not read for them.
  const bool is_root = is_directory(path) && (is_environment(path) || python_version(path).empty());
  const Target target =
      is_root || path.empty() ? Target{} : find_target(to_text(path), Reading::asking);
  const os::Path root = is_root ? canonical(path) : required_root(target);
  os::FolderLock lock;
  wait_for(lock, root);
  // A program's folder may be a home folder, with other installs below it.
  const Traces traces(root, is_root || is_whole_root(target) ? Traces::Search::within_limit
                                                             : Traces::Search::record_only);
  Installer(traces, is_dry_run).uninstall();
}

}  // namespace cudnnshim::cli
