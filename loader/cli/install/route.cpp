#include "loader/cli/install/route.h"

#include "loader/cli/install/editing.h"
#include "loader/cli/install/files.h"
#include "loader/cli/install/import_hook.h"
#include "loader/cli/install/root.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::cli {
namespace {

using loader::Lookup;
using Placement = Route::Placement;

class Router {
 public:
  Router(const ClientSupplies& client, const Target& target, const os::Path& root,
         bool is_everywhere)
      : client_(client), target_(target), root_(root) {
    if (needs_own_cudnn()) add_cudnn(is_everywhere);
    for (const Supply& each : client.others) {
      const Lookup& request = each.request;
      const bool is_the_shims = each.kind == Supply::Kind::fetch && client.gets_shim() &&
                                loader::is_file_of_cudnn(request.asker);
      // The client finds that very file by itself, but a library that is moved has not its path.
      const bool is_for_moved =
          os::has_rpaths && std::ranges::count(pending_, request.asker, &Supply::file) != 0;
      const bool is_at_hand =
          request.is_found() && !is_for_moved &&
          is_same(loader::find_on(*client.today.path, request.name).value_or(""), each.file);
      if (each.kind != Supply::Kind::blocked && !is_the_shims && !is_at_hand)
        pending_.push_back(&each);
    }
  }

  Route take(bool has_editor) {
    const bool is_in_python = client_.start.is_in_python;
    const bool can_edit = has_editor && os::has_rpaths;
    // In a Python, any folder that a client searches may be another package's too, and an upgrade
    // would leave our files in front of its own.
    const bool is_routed = pending_.empty() || (!is_in_python && by_search(false)) ||
                           by_editing(can_edit) || (is_in_python && by_hook()) || by_search(true);
    if (is_routed && !is_stuck_) route_.obstacle.clear();
    if (!is_routed && route_.obstacle.empty()) out_of_reach(pending_[0]->request.name);
    for (const Placement& each : route_.placements) {
      if (each.supply == &client_.cudnn && client_.gets_shim())
        route_.home = each.file.parent_path();
    }
    const os::Path today = client_.today.front().parent_path();
    if (route_.home.empty() && client_.today.has_shim && is_within(today, root_))
      route_.home = canonical(today);
    return std::move(route_);
  }

 private:
  [[nodiscard]] bool needs_own_cudnn() const {
    const Supply& cudnn = client_.cudnn;
    if (client_.start.client->linking == Linking::to_shim) return false;
    return cudnn.gives() || (cudnn.kind == Supply::Kind::fetch);
  }

  void out_of_reach(const std::string& name) {
    route_.obstacle = to_text(client_.start.client->library.file) + " does not look for " + name +
                      " in " + to_text(root_);
  }

  void add_cudnn(bool is_everywhere) {
    const Lookup& request = client_.cudnn.request;
    const Client& it = *client_.start.client;
    const bool is_one_file =
        it.linking == Linking::bundled || to_path(request.name).has_parent_path();
    os::Path front = request.file;
    if (front.empty() && is_one_file) front = it.library.file.parent_path() / to_path(request.name);
    // A wheel that other packages use stays as it is, unless nothing else can come before it.
    const bool may_replace =
        is_everywhere || is_one_file || !client_.start.is_in_python ||
        request.rule == os::Origin::preloading || request.rule == os::Origin::watched ||
        loader::is_in_private_folder(front) || front.parent_path() == it.library.file.parent_path();
    const bool is_there = has_entry(front) || has_entry(backup_of(front));
    if (may_replace && !front.empty() && is_there && is_within(front.parent_path(), root_) &&
        client_.cudnn.kind != Supply::Kind::file) {
      route_.placements.push_back({&client_.cudnn, in_real_folder(front)});
    } else if (is_one_file) {
      out_of_reach(request.name);
      is_stuck_ = true;
    } else {
      pending_.push_back(&client_.cudnn);
    }
  }

  // The last of the client's own folders before the search ends, so that its own files come first.
  [[nodiscard]] os::Path spot_for(const Lookup& request) const {
    const os::Path end = request.ends_at_file() ? request.file.parent_path() : os::Path();
    if (request.rule == os::Origin::loaded) return {};
    if (is_within(end, root_)) return canonical(end);
    os::Path spot;
    os::Path to_make;
    for (const os::Place& place : *request.path) {
      const os::Path folder = (place.path / "").parent_path();
      if (!end.empty() && place.origin == request.rule &&
          (folder == end || !loader::is_shipped(place.origin)))
        break;
      if (!loader::is_shipped(place.origin)) continue;
      if (is_within(folder, root_)) {
        spot = canonical(folder);
      } else if (to_make.empty() && !has_entry(folder) && is_within(folder.parent_path(), root_)) {
        to_make = in_real_folder(folder);
      }
    }
    return spot.empty() ? to_make : spot;
  }

  // The placement of the supplied library that asks for it.
  static const Placement* asker_among(const std::vector<Placement>& placements,
                                      const Supply& supply) {
    const auto asker = std::ranges::find_if(placements, [&](const Placement& each) {
      return each.supply->file == supply.request.asker;
    });
    return asker != placements.end() ? &*asker : nullptr;
  }

  [[nodiscard]] bool looks_beside_itself(const os::Path& library) const {
    const auto is_beside = [&](auto& place) {
      return place.path / "" == library.parent_path() / "";
    };
    return !os::has_rpaths || std::ranges::any_of(search_path_of(library, {}, files_), is_beside);
  }

  bool by_search(bool is_last_resort) {
    std::vector<Placement> placements;
    for (const Supply* each : pending_) {
      // LoadLibrary does not look beside the DLL that calls it.
      const Placement* asker =
          os::has_rpaths || each->request.is_linked ? asker_among(placements, *each) : nullptr;
      const os::Path folder =
          asker != nullptr ? asker->file.parent_path() : spot_for(each->request);
      if (folder.empty() ||
          (asker != nullptr && !is_last_resort && !looks_beside_itself(each->request.asker)))
        return false;
      placements.push_back({each, folder / name_of(*each)});
    }
    std::ranges::copy(placements, std::back_inserter(route_.placements));
    return true;
  }

  // The asker, or else the nearest file above it, that is the user's to change.
  os::Path file_to_edit(const std::vector<os::Path>& candidates) {
    for (const os::Path& each : candidates) {
      if (!os::is_plain_file(each) || loader::is_nvidias(to_text(each.filename()))) continue;
      // A link's folder is a library's $ORIGIN, so only a link within that folder is followed.
      os::Path file = canonical(each);
      if (!files_.facts_of(each).headers.is_program &&
          !is_same(file.parent_path(), each.parent_path()))
        file = in_real_folder(each);
      if (!is_within(file.parent_path(), root_)) continue;
      const std::string obstacle = obstacle_to_editing(file);
      if (obstacle.empty()) return file;
      route_.obstacle = to_text(file) + " needs a new RPATH, but " + obstacle;
    }
    return {};
  }

  bool by_editing(bool can_edit) {
    const Start& start = client_.start;
    const Client& it = *start.client;
    const os::Path own = it.go_between.empty() ? it.library.file : it.go_between;
    std::vector<Placement> placements;
    std::vector<os::Path> edited;
    for (const Supply* each : os::has_rpaths ? pending_ : std::vector<const Supply*>{}) {
      const Lookup& request = each->request;
      const os::Path asker = request.asker == it.library.file ? own : request.asker;
      const Placement* above = asker_among(placements, *each);
      const os::Path editor = above != nullptr ? above->editor
                              : it.go_between.empty()
                                  ? file_to_edit({asker, own, start.entry(),
                                                  start.is_in_python ? "" : start.process.program})
                                  : file_to_edit({asker, own});
      if (editor.empty()) return false;
      const bool is_led_there =
          above != nullptr ? looks_beside_itself(asker) : is_same(editor, asker);
      const bool is_hidden = request.ends_at_file() &&
                             !loader::is_in_private_folder(request.file) &&
                             (above == nullptr || request.file != each->file);
      placements.push_back({each, name_of(*each), !is_led_there || is_hidden, editor});
      add_once(edited, editor);
    }
    if (edited.empty()) return false;
    if (!can_edit) {
      route_.obstacle = to_text(edited[0]) + " needs a new RPATH, but patchelf is not installed";
      return false;
    }
    // Another extension may bring the client, and then that is the first to ask.
    for (const os::Path& other :
         start.framework != nullptr ? start.framework->other_openers : std::vector{own}) {
      if (const os::Path file = file_to_edit({other}); !file.empty()) add_once(edited, file);
    }
    route_.edited = edited;
    return in_private_folder(edited[0].parent_path() / loader::private_folder_name, placements);
  }

  bool by_hook() {
    const auto& folders = target_.python.package_folders;
    const auto own = std::find_if(folders.rbegin(), folders.rend(),
                                  [&](const os::Path& folder) { return is_within(folder, root_); });
    if (own == folders.rend() || !target_.python.reads_start_up_files) return false;
    route_.hooked = canonical(*own);
    std::vector<Placement> placements;
    for (const Supply* each : pending_) placements.push_back({each, name_of(*each)});
    const std::string package = package_of(client_.start.client->library.file, target_.python);
    return in_private_folder(hook_folder(route_.hooked, package), placements);
  }

  bool in_private_folder(const os::Path& folder, std::vector<Placement>& placements) {
    route_.private_folder = folder;
    for (Placement& each : placements) {
      each.file = folder / each.file;
      route_.placements.push_back(each);
    }
    return true;
  }

  // Of several names for cuDNN, the usual one.
  [[nodiscard]] os::Path name_of(const Supply& supply) const {
    const std::string usual = loader::front_name(supply.level);
    const bool takes_usual =
        &supply == &client_.cudnn && std::ranges::count(supply.request.tried, usual) != 0;
    return to_path(takes_usual ? usual : supply.request.name);
  }

  const ClientSupplies& client_;
  const Target& target_;
  const os::Path& root_;
  loader::Disk files_;
  std::vector<const Supply*> pending_;
  Route route_;
  bool is_stuck_ = false;
};

}  // namespace

Route route_for(const ClientSupplies& client, const Target& target, const os::Path& root,
                bool is_everywhere, bool has_editor) {
  return Router(client, target, root, is_everywhere).take(has_editor);
}

}  // namespace cudnnshim::cli
