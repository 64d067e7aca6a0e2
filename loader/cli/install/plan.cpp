#include "loader/cli/install/plan.h"

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/root.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

std::string key_of(const os::Path& file) { return lower_case(to_text(file.filename())); }

}  // namespace

bool InstallPlan::changes_anything() const {
  return !obsolete.empty() || std::ranges::any_of(files, &WantedFile::is_new);
}

InstallPlanner::InstallPlanner(const Target& target, const Traces& traces, bool is_everywhere)
    : target_(target),
      traces_(traces),
      is_everywhere_(is_everywhere),
      // A watched run may have shown what a program that puts names together needs.
      knows_all_clients_(is_whole_root(target) &&
                         std::ranges::none_of(target.clients, &Client::composes_name)),
      files_(traces, target.kind == Target::Kind::command ||
                         std::ranges::any_of(target.probes, [](auto& each) {
                           return each.second.has_shown_needs;
                         })) {
  const auto add = [&](const os::Path& front) {
    if (loader::level_of_front(front) != 0 && !loader::is_in_private_folder(front))
      fronts_[key_of(front)].push_back(front);
  };
  for (const os::Path& front : target.fronts) add(front);
  for (const auto& [key, trace] : traces.files) add(trace.file);
  if (target.kind == Target::Kind::cudnn && !is_whole_root(target)) add(target.path);
}

void InstallPlanner::see(const ClientSupplies& client) {
  if (traces_.files.empty()) return;
  levels_.insert(client.today.level);
  std::error_code error;
  for (const os::Path& each : client.today.libraries) {
    const os::Path file = weakly_canonical(each.parent_path(), error) / each.filename();
    names_reached_.insert(key_of(file));
    if (!traces_.files.contains(path_key(file))) continue;
    reached_.insert(path_key(file));
    folders_in_use_.insert(file.parent_path());
  }
  // Another shell may lead it to our files.
  for (const os::Place& place :
       client.today.depends_on_variables ? *client.today.path : os::Places{}) {
    folders_in_doubt_.insert(weakly_canonical(place.path, error));
  }
}

void InstallPlanner::add_shim(const os::Path& file, int level) {
  const bool is_bare = loader::level_of_front(file) == 0;
  files_.add_shim(is_bare ? file.parent_path() / loader::front_name(level) : file, level);
  // Julia opens the bare name by its full path, and it may be a copy of the front or lead past it.
  const os::Path bare = file.parent_path() / loader::bare_cudnn_name;
  const auto other =
      loader::LibraryFile::try_open(has_entry(backup_of(bare)) ? backup_of(bare) : bare);
  if (is_bare || (target_.clients.empty() && other && (*other)->name == loader::front_name(level)))
    files_.add_alias(bare, level);
}

std::vector<os::Path> InstallPlanner::replace_fronts(const std::string& name, int level) {
  std::vector<os::Path> homes;
  for (const os::Path& front : std::exchange(fronts_[lower_case(name)], {})) {
    if (!is_within(front.parent_path(), traces_.folder)) continue;
    const os::Path file = in_real_folder(front);
    const Trace trace = traces_.of(file);
    const bool is_added =
        !has_entry(backup_of(file)) && (trace.has_start_up_file || intact_claim(trace));
    if (is_added || (!has_entry(file) && judge_backup(traces_, file) != Backup::needed)) continue;
    add_shim(file, level);
    homes.push_back(file.parent_path());
  }
  return homes;
}

void InstallPlanner::replace_all_fronts(const std::vector<os::Path>& pinned) {
  for (const int level : levels) {
    for (const os::Path& home : replace_fronts(loader::front_name(level), level)) {
      if (!pinned.empty()) files_.notes_in(home).cudnn[level] = pinned;
    }
  }
}

void InstallPlanner::deliver(const ClientSupplies& client, const Route& route) {
  for (const os::Path& file : route.edited) files_.add_edit(file, route.private_folder);
  for (const auto& [supply, file, must_come_first, editor] : route.placements) {
    if (supply->kind == Supply::Kind::fetch) continue;
    if (must_come_first) files_.add_edit(editor, route.private_folder, file.filename());
    if (supply->kind == Supply::Kind::file) {
      files_.add_library(file, supply->file);
    } else if (supply != &client.cudnn) {
      files_.add_alias(file, supply->level);
    } else {
      add_shim(file, supply->level);
      // Every front of that name, because packages open theirs by its full path.
      for (const os::Path& home :
           is_everywhere_ ? replace_fronts(key_of(file), supply->level) : std::vector<os::Path>{})
        note_choice(home, client);
    }
  }
  if (!route.hooked.empty()) add_hook(client, route);
  const bool is_ours = files_.has(route.home / loader::front_name(client.needs.level)) ||
                       intact_claim(traces_.of(route.home / client.today.front().filename())) ||
                       client.cudnn.gives();
  if (!route.home.empty() && is_ours) note_choice(route.home, client);
}

void InstallPlanner::add_hook(const ClientSupplies& client, const Route& route) {
  const os::Path& file = client.start.client->library.file;
  const std::string package = package_of(file, target_.python);
  const auto [entry, is_new] = hooks_.try_emplace({route.hooked, package});
  ImportHook& hook = entry->second;
  if (is_new)
    hook = {{package, "ctypes"},
            package == "ctypes" ? os::Path() : file,
            names_in_hook(route.hooked, package)};
  if (const loader::Framework* framework = client.start.framework) {
    for (const os::Path& folder : framework->folders)
      hook.modules.insert(package_of(folder, target_.python));
  }
  // What a library needs comes before it, and the shim before its aliases.
  for (const Route::Placement& each : route.placements) {
    if (each.supply == &client.cudnn && each.supply->kind == Supply::Kind::shim &&
        each.file.parent_path() == route.private_folder)
      add_once(hook.names, loader::front_name(each.supply->level));
  }
  for (auto each = route.placements.rbegin(); each != route.placements.rend(); ++each) {
    if (each->file.parent_path() == route.private_folder)
      add_once(hook.names, to_text(each->file.filename()));
  }
}

void InstallPlanner::note_choice(const os::Path& home, const ClientSupplies& client) {
  const int level = client.needs.level;
  const bool is_first = !is_there(home / loader::remembered_name);
  loader::Remembered& notes = files_.notes_in(home);
  if (is_first && client.cudnn.gives()) {
    notes.cudnn.insert(client.noted.cudnn.begin(), client.noted.cudnn.end());
    notes.versions.insert(client.noted.versions.begin(), client.noted.versions.end());
    notes.comments = client.noted.comments;
    for (const os::Path& folder : client.noted.folders) add_once(notes.folders, folder);
  }
  // What was noted before gives way, but not what another client of this run needs.
  if (!client.pinned.empty() && told_.emplace(home, level).second) {
    for (const os::Path& earlier : std::exchange(notes.cudnn[level], {})) {
      if (is_same(earlier, client.pinned[0])) continue;
      add_once(plan_.notes,
               to_text(client.pinned[0]) + " replaces " + to_text(earlier) + " in cudnnshim.conf");
    }
  }
  for (const os::Path& each : client.pinned) add_once(notes.cudnn[level], each);
  for (const os::Path& folder : client.folders) add_once(notes.folders, folder);
  const auto accepted = client.start.accepted();
  if (accepted && accepted->is_only_that_minor && client.cudnn.gives() &&
      !accepted->admits(notes.versions[level]))
    notes.versions[level] = accepted->oldest;
}

// What they loaded for no client that can be seen was for a script, which asks through ctypes.
void InstallPlanner::upgrade_start_up_files() {
  for (const auto& [key, trace] : traces_.files) {
    const os::Path packages = trace.file.parent_path();
    if (!is_of_start_up(trace.file) || !is_there(trace.file)) continue;
    const os::Path folder = hook_folder(packages, "ctypes");
    const loader::Remembered noted = loader::Remembered::in(packages);
    const auto add_name = [&](const os::Path& name) {
      ImportHook& hook =
          hooks_.try_emplace({packages, "ctypes"}, ImportHook{{"ctypes"}, {}, {}}).first->second;
      add_once(hook.names, to_text(name));
    };
    if (const int level = start_up_level(trace.file); level != 0 && !levels_.contains(level)) {
      files_.add_shim(folder / loader::front_name(level), level);
      (files_.notes_in(folder) = noted).preloads.clear();
      add_name(loader::front_name(level));
    }
    for (const loader::Preload& each : noted.preloads) {
      if (each.herald.parent_path() != packages || !loader::is_nvidias(key_of(each.herald)) ||
          !is_there(each.file))
        continue;
      files_.add_library(folder / each.file.filename(), each.file);
      add_name(each.file.filename());
    }
  }
}

// `led_to` has the private folders to which an edit or a hook still leads.
bool InstallPlanner::is_in_use(const Trace& trace, const std::set<os::Path>& led_to) const {
  const os::Path folder = trace.file.parent_path();
  if (loader::is_in_private_folder(trace.file) && !led_to.contains(folder)) return false;
  const std::optional<Placed> claim = intact_claim(traces_.of(trace.file));
  if (!claim) return false;
  const bool is_for_scripts = folder == hook_folder(folder.parent_path(), "ctypes");
  if (!knows_all_clients_ || claim->was_watched || claim->replaces || is_for_scripts ||
      folders_in_doubt_.contains(folder) || reached_.contains(path_key(trace.file))) {
    return true;
  }
  // A library that is given may open others.
  return folders_in_use_.contains(folder) && !names_reached_.contains(key_of(trace.file));
}

InstallPlan InstallPlanner::take() {
  if (knows_all_clients_) upgrade_start_up_files();
  std::map<os::Path, std::vector<os::Path>> leaders;  // With the private folders of each.
  std::set<os::Path> led_to;
  for (const auto& [key, trace] : traces_.files) {
    const std::string name = to_text(trace.file.filename());
    const std::string package =
        name.substr(0, name.size() - std::min(name.size(), hook_ending.size()));
    if (name.ends_with(hook_ending)) {
      const os::Path packages = trace.file.parent_path();
      if (!names_in_hook(packages, package).empty())
        leaders[trace.file] = {hook_folder(packages, package)};
    } else if (!can_be_placed(trace.file)) {
      leaders[trace.file] = private_folders_of(trace.file);
    }
  }
  for (const auto& [file, folders] : leaders) led_to.insert(folders.begin(), folders.end());
  for (const auto& [key, trace] : traces_.files) {
    const bool is_library = can_be_placed(trace.file) &&
                            key_of(trace.file) != loader::remembered_name &&
                            !key_of(trace.file).ends_with(hook_ending);
    if (!is_library || !is_in_use(trace, led_to) ||
        (is_of_start_up(trace.file) && knows_all_clients_))
      continue;
    files_.keep(trace);
    if (is_of_start_up(trace.file)) files_.notes_in(trace.file.parent_path());
  }
  for (const auto& [where, hook] : hooks_) {
    files_.add_text(hook_file(where.first, where.second),
                    hook.text(where.first, where.second, traces_.folder));
  }
  for (const auto& [file, folders] : leaders) {
    if (std::ranges::any_of(folders, [&](auto& folder) { return files_.has_any_in(folder); }))
      files_.keep({file, {}});
  }
  plan_.files = files_.take();
  for (const auto& [key, trace] : traces_.files) {
    // With every record lost, only a start-up file tells what it was for.
    const bool is_known =
        !traces_.of(trace.file).claims.empty() ||
        (knows_all_clients_ && (trace.has_start_up_file || is_of_start_up(trace.file)));
    if (is_known && !files_.has(trace.file)) plan_.obsolete.push_back(trace.file);
  }
  return std::move(plan_);
}

}  // namespace cudnnshim::cli
