#include "loader/cli/install/plan.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/cli/install/ownership.h"
#include "loader/cli/install/reach.h"
#include "loader/cli/install/start_up_file.h"
#include "loader/cli/install/supply.h"
#include "loader/cli/target/imports.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {
namespace {

class Planner {
 public:
  Planner(const Target& target, const Traces& traces, const InstallRequest& request)
      : target_(target),
        traces_(traces),
        is_for_all_(request.for_all.has_value()),
        outlooks_(request.gpus) {
    const auto add = [&](const os::Path& front) {
      if (loader::level_of_front(front) != 0) fronts_[key_of(front)].push_back(front);
    };
    for (const os::Path& front : target.fronts) add(front);
    for (const auto& [key, trace] : traces.files) add(trace.file);
    if (target.kind == Target::Kind::cudnn && !is_whole_root(target)) add(target.path);
  }

  void serve(const ClientNeeds& needs, const Wish& wish) {
    const Client& client = *needs.client;
    const Today today = today_of(needs);
    const Reach reach(target_, traces_.folder, needs, today);
    const bool gets_shim =
        wish.wants_shim && reach.level != 0 && client.linking != Linking::to_shim;
    const std::vector<os::Path> homes =
        gets_shim ? put_shim(client, reach) : std::vector<os::Path>{};
    if (homes.empty() && today.gaps.empty()) return;

    const auto noted = homes.empty() ? loader::Remembered{} : loader::Remembered::in(homes[0]);
    const Outlook& outlook = outlooks_.of(reach.level != 0 ? reach.level : levels.back(),
                                          host_for(needs, today, target_, noted), wish.cudnn);
    Supplier supplier{target_, needs, today, reach, outlook, files_, plan_.notes};
    if (gets_shim) {
      require_usable(wish, outlook.survey);
      for (const os::Path& home : homes) note_choice(home, reach.level, wish, supplier);
      supplier.add_other_names_of_cudnn(homes[0]);
    }
    supplier.add_companions(gets_shim);
  }

  // For a program that opens these by their full paths.
  void serve_folder_of_cudnn(const Wish& wish) {
    for (const int level : levels) {
      for (const os::Path& home : replace_fronts(loader::front_name(level), level)) {
        lead_bare_name_to_shim(home, level);
        if (!wish.cudnn.empty()) files_.notes_in(home).cudnn[level] = wish.cudnn;
      }
    }
  }

  // What was given to a client is no longer seen as lacking, so only the shim's copies can go.
  InstallPlan take(bool knows_all_clients) {
    for (const auto& [key, trace] : traces_.files) {
      const bool is_of_shim = loader::level_of_front(trace.file) != 0 ||
                              start_up_level(trace.file) != 0 || key_of(trace.file) == zlib_name;
      if (!is_of_shim || !knows_all_clients) files_.keep(trace);
    }
    plan_.files = files_.take();
    return std::move(plan_);
  }

 private:
  static std::string key_of(const os::Path& file) { return lower_case(to_text(file.filename())); }

  // Returns the folders of the copies that it may get, the likeliest first.
  std::vector<os::Path> put_shim(const Client& client, const Reach& reach) {
    const ImportsSorted imports = sort_imports(client, levels.back());
    if (!imports.unknown.empty()) {
      throw std::runtime_error(to_text(client.library.file) + " needs " + imports.unknown[0] +
                               ", which this cudnnshim does not have: upgrade cudnnshim");
    }
    const std::string name = loader::front_name(reach.level);
    std::vector<os::Path> homes;
    // A wheel that other packages use stays as it is, unless the user asks for the shim everywhere.
    const bool spares_others = !is_for_all_ && reach.asks_by_name && !reach.packages.empty();
    const bool may_replace =
        !spares_others || reach.own_front.parent_path() == client.library.file.parent_path();
    const bool has_own =
        may_replace && !reach.own_front.empty() && replace_front(reach.own_front, reach.level);
    const bool has_other_names = reach.asks_bare || !reach.parts.empty();
    if (reach.asks_by_name && !reach.packages.empty() && (!has_own || has_other_names)) {
      files_.add_shim_to_python(reach.packages, reach.level);
      homes.push_back(reach.packages);
    }
    if (has_own) homes.push_back(reach.own_front.parent_path());
    if (has_own && !reach.asks_by_name) lead_bare_name_to_shim(homes.back(), reach.level);
    if (const os::Path own = reach.spot_for(name).folder;
        homes.empty() && reach.asks_by_name && !own.empty()) {
      files_.add_shim(own / name, reach.level);
      homes.push_back(own);
    }
    // A program among a Python's packages is one of their tools, and must not hold them back.
    if (homes.empty() && target_.kind == Target::Kind::python && reach.asks_by_name) {
      plan_.notes.push_back(out_of_reach(client.library.file, name, traces_.folder));
    } else if (homes.empty()) {
      throw std::runtime_error(
          out_of_reach(client.library.file, client.cudnn_name, traces_.folder));
    }
    if (spares_others) return homes;
    // Every front of that name, because packages open theirs by its full path.
    std::ranges::copy(
        replace_fronts(has_own ? to_text(reach.own_front.filename()) : name, reach.level),
        std::back_inserter(homes));
    return homes;
  }

  // Once for each name, whatever the number of clients. Returns their folders.
  std::vector<os::Path> replace_fronts(const std::string& name, int level) {
    std::vector<os::Path> homes;
    for (const os::Path& front : std::exchange(fronts_[lower_case(name)], {})) {
      if (replace_front(front, level)) homes.push_back(canonical(front.parent_path()));
    }
    return homes;
  }

  bool replace_front(const os::Path& front, int level) {
    if (!is_within(front.parent_path(), traces_.folder)) return false;
    const os::Path file = canonical(front.parent_path()) / front.filename();
    if (!has_entry(file) && judge_backup(traces_, file) != Backup::needed) return false;
    files_.add_shim(file, level);
    return true;
  }

  // Julia opens it by its full path, and it may be a copy of the front or lead past it.
  void lead_bare_name_to_shim(const os::Path& home, int level) {
    const os::Path bare = home / bare_name;
    const auto library =
        loader::LibraryFile::try_open(has_entry(backup_of(bare)) ? backup_of(bare) : bare);
    if (library && (*library)->name == loader::front_name(level)) files_.add_alias(bare, level);
  }

  static void require_usable(const Wish& wish, const loader::Survey& survey) {
    if (wish.cudnn.empty() || survey.best() != nullptr) return;
    std::string text = to_text(wish.cudnn[0]) +
                       " has no cuDNN for a program that was built for cuDNN " +
                       std::to_string(survey.level);
    for (const loader::Problem& each : survey.search.passed_over)
      text += "; " + to_text(each.file) + ": " + each.reason;
    throw std::runtime_error(text);
  }

  void note_choice(const os::Path& home, int level, const Wish& wish, const Supplier& supplier) {
    loader::Remembered& notes = files_.notes_in(home);
    if (!wish.cudnn.empty()) {
      // What was noted before gives way, but not what another client of this run needs.
      if (told_.emplace(home, level).second) notes.cudnn[level].clear();
      for (const os::Path& each : wish.cudnn) add_once(notes.cudnn[level], each);
    }
    for (const os::Path& folder : supplier.folders_to_note()) add_once(notes.folders, folder);
    if (const auto accepted = supplier.needs.accepted(); accepted && accepted->is_only_that_minor) {
      notes.versions[level] = accepted->oldest;
    }
  }

  const Target& target_;
  const Traces& traces_;
  bool is_for_all_;
  Outlooks outlooks_;
  WantedFiles files_{traces_};
  InstallPlan plan_;
  std::map<std::string, std::vector<os::Path>> fronts_;  // By name, until they are replaced.
  std::set<std::pair<os::Path, int>> told_;
};

}  // namespace

InstallPlan plan_install(const Target& target, const Traces& traces,
                         const InstallRequest& request) {
  Planner planner(target, traces, request);
  for (const ClientNeeds& needs : needs_of(target)) {
    const auto own = request.for_each.find(needs.client);
    std::optional<Wish> wish = own != request.for_each.end() ? own->second : request.for_all;
    if (wish && request.for_all) wish->wants_shim = true;
    if (wish) planner.serve(needs, *wish);
  }
  if (target.kind == Target::Kind::cudnn && request.for_all)
    planner.serve_folder_of_cudnn(*request.for_all);
  // A watched run may have shown what a program that puts names together needs.
  return planner.take(request.for_all && is_whole_root(target) &&
                      std::ranges::none_of(target.clients, &Client::composes_name));
}

bool can_install(const Target& target, const loader::Gpus& gpus) {
  try {
    plan_install(target, Traces(install_root(target), Traces::Search::record_only), {gpus, Wish{}});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace cudnnshim::cli
