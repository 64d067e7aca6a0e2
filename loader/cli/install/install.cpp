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
#include "loader/cli/install/root.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/install/store_users.h"
#include "loader/cli/target/environment.h"
#include "loader/cli/target/project.h"
#include "loader/cli/target/scan.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/listing.h"
#include "loader/os/lock.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

void wait_for(os::FolderLock& lock, const os::Path& folder) {
  using namespace std::chrono_literals;
  constexpr auto pause = 10ms;
  for (auto waited = 0ms; !lock.try_take(folder); waited += pause) {
    if (waited == 2s) say_aside("waiting for another command that is changing " + to_text(folder));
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

  FileChanges install(std::vector<WantedFile> plan, std::vector<os::Path> obsolete,
                      const os::Path& patchelf, const std::function<void()>& check) {
    // The plan went by the size of a file that is to be kept.
    std::erase_if(plan, [&](const WantedFile& each) {
      return each.kind == WantedFile::Kind::kept && !is_ours(traces_.of(each.file));
    });
    Record record{true, {}};
    for (const WantedFile& wanted : plan) record.files.push_back(describe(wanted));
    std::vector<bool> is_in_place;
    for (size_t i = 0; i < plan.size(); ++i) {
      const Placed& placed = record.files[i];
      const bool is_copy_as_link = plan[i].kind == WantedFile::Kind::copy && is_link(placed.file);
      is_in_place.push_back(plan[i].kind == WantedFile::Kind::kept ||
                            (has_fingerprint(placed.file, placed.fingerprint) && !is_copy_as_link &&
                             is_ours(traces_.of(placed.file))));
    }
    const auto has_receipt = [](const Placed& placed) {
      return holds(receipt_of(placed.file), {true, {placed}});
    };
    if (holds(record_, record) && obsolete.empty() && std::ranges::count(is_in_place, false) == 0 &&
        std::ranges::all_of(record.files, has_receipt)) {
      changes_.commit();
      return {};
    }
    const Record earlier{false, traces_.record.value_or(Record{}).files};
    changes_.write(record_, record_text(record_, earlier));
    std::set<std::string> wanted_keys;
    for (size_t i = 0; i < plan.size(); ++i) {
      Placed& placed = record.files[i];
      wanted_keys.insert(path_key(placed.file));
      if (!is_in_place[i]) {
        place(placed, plan[i], patchelf);
      } else if (!has_receipt(placed)) {
        write_receipt(placed);
      }
    }
    for (const Placed& placed : earlier.files) {
      if (!wanted_keys.contains(path_key(placed.file))) add_once(obsolete, placed.file);
    }
    undo_all(obsolete);
    plan.empty() ? changes_.remove(record_) : changes_.write(record_, record_text(record_, record));
    if (check) check();
    changes_.commit();
    return told_;
  }

  FileChanges uninstall() {
    std::vector<os::Path> files;
    for (const auto& [key, trace] : traces_.files) files.push_back(trace.file);
    undo_all(files);
    for (const os::Path& record : traces_.records) changes_.remove(record);
    changes_.commit();
    return told_;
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
    const bool is_known = !wanted.fingerprint.empty() || wanted.kind == WantedFile::Kind::edit;
    return {wanted.file,
            is_known ? wanted.fingerprint
                     : fingerprint_of(wanted.source.empty() ? wanted.file : wanted.source),
            wanted.level,
            replaces,
            replaces && is_listed_by_a_package(wanted.file),
            !is_there(folder) || own_folders_.contains(folder) ||
                loader::is_in_private_folder(wanted.file),
            wanted.is_edit,
            wanted.was_watched};
  }

  void place(Placed& placed, const WantedFile& wanted, const os::Path& patchelf) {
    const os::Path& file = placed.file;
    told_.push_back(change_for(wanted, traces_));
    changes_.make_folder(file.parent_path());
    const os::Path prepared = changes_.prepare(wanted, patchelf);
    const bool is_original = keep_newest_original(file) != Backup::needed && is_foreign(file);
    if (wanted.is_edit && has_entry(file)) {
      if (!prepared.empty()) placed.fingerprint = fingerprint_of(prepared);
      write_receipt(placed);
      changes_.exchange(prepared, file, is_original ? backup_of(file) : os::Path());
    } else {
      if (is_original) changes_.move(file, backup_of(file));
      // The receipt changes while nothing has the name, so it is never about another file.
      changes_.remove(file);
      if (wanted.is_edit && !prepared.empty()) placed.fingerprint = fingerprint_of(prepared);
      write_receipt(placed);
      changes_.move(prepared, file);
    }
  }

  // Those that load others first, so that none outlives what it loads.
  void undo_all(std::vector<os::Path> files) {
    std::stable_partition(files.begin(), files.end(), [](auto& file) {
      return file.extension() == ".pth" || !can_be_placed(file);
    });
    for (const os::Path& file : files) undo(file);
  }

  void undo(const os::Path& file) {
    const bool was_ours = is_ours(traces_.of(file));
    const bool restores = keep_newest_original(file) == Backup::needed;
    if (restores || has_entry(file)) {
      using enum FileChange::Kind;
      told_.push_back({restores ? restore : was_ours ? remove : keep_changed, file});
    }
    if (was_ours && restores && !can_be_placed(file)) {
      changes_.exchange(backup_of(file), file, {});
    } else {
      if (was_ours) changes_.remove(file);
      if (restores) changes_.move(backup_of(file), file);
    }
    changes_.remove(receipt_of(file));
    if (own_folders_.contains(file.parent_path()) || loader::is_in_private_folder(file))
      changes_.remove_folder(file.parent_path());
  }

  // Of a foreign file and a backup, only the newest original stays under either name.
  Backup keep_newest_original(const os::Path& file) {
    const Backup backup = judge_backup(traces_, file);
    if (backup != Backup::needed) {
      changes_.remove(backup_of(file));
    } else if (is_foreign(file)) {
      const os::Path kept = free_name(file, changed_ending);
      changes_.move(file, kept);
      told_.push_back({FileChange::Kind::keep_changed, file, kept});
    }
    return backup;
  }

  void write_receipt(const Placed& placed) {
    const os::Path receipt = receipt_of(placed.file);
    changes_.write(receipt, record_text(receipt, {true, {placed}}));
  }

  const Traces& traces_;
  os::Path record_;
  Changes changes_;
  std::set<os::Path> own_folders_;
  FileChanges told_;
};

void list_changes(const FileChanges& changes, const os::Path& root, bool is_dry_run) {
  for (const FileChange& each : changes)
    std::cout << Terminal().verbatim(line_for(each, root, !is_dry_run));
  say((is_dry_run ? "This would " : "Done: ") + summary_of(changes, !is_dry_run) + " in " +
      to_text(root));
}

void require_cudnn_in(const std::vector<os::Path>& named, const ClientSupplies& client) {
  const loader::Host host(client.start.client->library, {}, {});
  const loader::Search search =
      find_installations(client.needs.level, named, host, loader::Extent::listed);
  if (!search.installations.empty()) return;
  std::string text = to_text(named[0]) + " has no cuDNN that can run a program built for cuDNN " +
                     std::to_string(client.needs.level);
  for (const loader::Problem& each : search.passed_over)
    text += ". " + to_text(each.file) + " was skipped: " + each.reason;
  throw std::runtime_error(text);
}

os::Path required_root(const Target& target) {
  os::Path root = install_root(target);
  if (!root.empty()) return root;
  if (target.kind == Target::Kind::none) {
    throw UsageError(
        "no Python environment is active. Give the path of a program, its folder or its Python "
        "environment");
  }
  throw std::runtime_error(
      "cannot change that program's folder, because it is a system folder or shared with other "
      "users. Start it with `cudnnshim run -- COMMAND` instead");
}

}  // namespace

InstallPlan plan_install(const Target& target, const Traces& traces, const loader::Gpus& gpus,
                         const std::vector<os::Path>& named) {
  const SupplyPlanner supplies(target, gpus, {Policy::Purpose::install}, named);
  InstallPlanner planner(target, traces, true);
  const bool has_editor = !find_patchelf().empty();
  std::vector<std::string> notes;
  for (size_t i = 0; i < target.clients.size(); ++i) {
    ClientSupplies client = supplies.plan(i);
    if (client.cudnn.kind == Supply::Kind::blocked)
      throw std::runtime_error(client.newer.text() + ". Upgrade cudnnshim");
    if (client.cudnn.is_shim_too_old)
      add_once(notes,
               client.newer.text() + ", so that program was left unchanged. Upgrade cudnnshim");
    if (!named.empty() && client.cudnn.kind == Supply::Kind::shim) {
      require_cudnn_in(named, client);
      client.pinned = named;
    }
    const Route route = route_for(client, target, traces.folder, true, has_editor);
    const std::string obstacle =
        route.obstacle + ". Start it with `cudnnshim run -- COMMAND` instead";
    // A program among a Python's packages is one of their tools, and must not hold them back.
    if (!route.obstacle.empty() && target.kind != Target::Kind::python)
      throw std::runtime_error(obstacle);
    planner.see(client);
    route.obstacle.empty() ? planner.deliver(client, route) : add_once(notes, obstacle);
  }
  if (target.clients.empty()) planner.replace_all_fronts(named);
  InstallPlan plan = planner.take();
  std::ranges::move(notes, std::back_inserter(plan.notes));
  return plan;
}

FileChanges carry_out(const Target& target, const std::function<InstallPlan(const Traces&)>& plan,
                      const os::Path& patchelf, bool is_dry_run,
                      const std::function<void()>& check) {
  const os::Path root = required_root(target);
  os::FolderLock lock;
  wait_for(lock, root);
  const Traces traces(
      root, is_whole_root(target) ? Traces::Search::whole_folder : Traces::Search::record_only);
  const InstallPlan made = plan(traces);
  if (made.files.empty() && made.obsolete.empty()) {
    throw std::runtime_error(
        !made.notes.empty()
            ? made.notes[0]
            : "there is nothing to install: no program in " + to_text(root) +
                  " loads cuDNN as a shared library, or is missing a CUDA library that this "
                  "machine has. To see why one fails, run `cudnnshim doctor -- COMMAND`");
  }
  FileChanges changes =
      Installer(traces, is_dry_run).install(made.files, made.obsolete, patchelf, check);
  if (!is_dry_run) note_store_user(root);
  for (const std::string& note : made.notes) say_aside(note, note_label);
  return changes;
}

void install(const Target& target, const std::vector<os::Path>& named, bool is_dry_run) {
  if (target.kind == Target::Kind::cudnn && target.fronts.empty() && is_whole_root(target) &&
      !has_entry(target.path / record_name)) {
    throw UsageError(to_text(target.path) +
                     " is not a Python environment, and has neither cuDNN nor a program that uses "
                     "it. Check the path");
  }
  const loader::Gpus gpus = loader::query_gpus();
  const FileChanges changes = carry_out(
      target, [&](const Traces& traces) { return plan_install(target, traces, gpus, named); },
      find_patchelf(), is_dry_run);
  if (changes.empty())
    return say("cudnnshim is already installed in " + to_text(install_root(target)));
  list_changes(changes, install_root(target), is_dry_run);
}

void uninstall(const std::string& typed, bool is_dry_run) {
  os::Path path = typed.empty() ? usual_environment(Reading::asking).value_or("") : resolve(typed);
  // A project's environment may be elsewhere, and then only that was changed.
  if (const auto own = environments_of(path, Reading::asking);
      !own.empty() && !is_inside(own[0], path))
    path = own[0];
  // What has become of its programs does not matter, so a folder is not read for them.
  const bool is_root = os::entry_at(path).kind == os::Entry::Kind::folder &&
                       (is_own_root(path) || os::python_minor_in(path).empty());
  const Target target =
      is_root || path.empty() ? Target{} : find_target(to_text(path), Reading::asking);
  const os::Path root = is_root ? canonical(path) : required_root(target);
  os::FolderLock lock;
  wait_for(lock, root);
  // A program's folder may be a home folder, with other installs below it.
  const Traces traces(root, is_root || is_whole_root(target) ? Traces::Search::within_limit
                                                             : Traces::Search::record_only);
  const FileChanges changes = Installer(traces, is_dry_run).uninstall();
  if (traces.files.empty() && traces.records.empty())
    return say("cudnnshim is not installed in " + to_text(root));
  list_changes(changes, root, is_dry_run);
}

}  // namespace cudnnshim::cli
