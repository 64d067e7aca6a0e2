#include "loader/cli/install/reach.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/cli/target/scan.h"
#include "loader/client/today.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"
#include "loader/places/system_path.h"

namespace cudnnshim::cli {
namespace {

// A Python that is the system's keeps what `pip --user` installs outside its prefix.
os::Path root_of_python(const Target& target) {
  const bool is_project =
      is_directory(target.project) && is_within(target.path, canonical(target.project));
  if (is_project) return canonical(target.project);
  if (is_environment(target.path)) return target.path;
  for (const os::Path& packages : target.python.package_folders) {
    if (!is_there(packages) || is_within(packages, target.path)) continue;
    os::Path folder = canonical(packages);
    const auto is_there_too = [&](const Client& each) {
      return is_inside(each.library.file, folder);
    };
    const bool reads_start_up_files = loader::package_folder_of(folder) == folder;
    if (reads_start_up_files &&
        (has_entry(folder / record_name) || std::ranges::any_of(target.clients, is_there_too))) {
      return folder;
    }
  }
  return target.path;
}

// Nobody has named this folder, so it must be neither everyone's nor the system's.
os::Path root_around(const os::Path& file) {
  if (!is_there(file)) return {};
  const bool is_front = loader::level_of_front(file) != 0;
  os::Path root = is_front ? canonical(file.parent_path()) : canonical(file).parent_path();
  if (const auto library = is_front ? nullptr : loader::LibraryFile::try_open(file)) {
    const auto is_beside = [&](const os::Place& place) {
      return !is_inside(place.path, root) && is_inside(place.path, root.parent_path());
    };
    if (std::ranges::any_of(loader::search_path_of(root / file.filename(), *library, {}),
                            is_beside))
      root = root.parent_path();
  }
  const auto is_the_systems = [&](const os::Place& place) {
    return (place.origin == os::Origin::loader_cache ||
            place.origin == os::Origin::system_folder) &&
           is_within(place.path, root);
  };
  const bool is_shared = is_open_to_strangers(root) ||
                         std::ranges::any_of(loader::path_of_any_program({}), is_the_systems);
  return is_shared ? os::Path() : root;
}

const loader::Names* names_for_cudnn(const Client& client) {
  const auto names = std::ranges::find_if(client.opens, [](const loader::Names& each) {
    return loader::cuda_library(each[0]) == nullptr;
  });
  return names != client.opens.end() ? &*names : nullptr;
}

os::Path root_of_command(const Target& target) {
  if (!target.interpreter.empty()) return canonical(target.python.prefixes.front());
  if (target.clients.empty()) return {};
  const Client& client = target.clients.front();
  const loader::Names* names = names_for_cudnn(client);
  if (names != nullptr && to_path(names->front()).is_absolute()) {
    return root_around(to_path(names->front()).replace_filename(client.cudnn_name));
  }
  // Windows looks beside the program for what its DLLs need.
  return root_around(os::is_windows ? target.watched.front().program : client.library.file);
}

}  // namespace

bool is_within(const os::Path& folder, const os::Path& root) {
  return !root.empty() && is_there(folder) && is_inside(canonical(folder), root);
}

os::Path install_root(const Target& target) {
  using enum Target::Kind;
  if (target.kind == python) return root_of_python(target);
  if (target.kind == command) return root_of_command(target);
  if (target.kind == none) return {};
  return is_directory(target.path) ? target.path : root_around(target.path);
}

bool is_whole_root(const Target& target) {
  return target.kind != Target::Kind::command && is_directory(target.path);
}

Reach::Reach(const Target& target, const os::Path& root, const ClientNeeds& needs,
             const Today& today)
    : level(today.level), root_(root), today_(today) {
  const Client& client = *needs.client;
  const loader::Names* names = names_for_cudnn(client);
  const auto has_name = [&](const std::string& name) {
    return names == nullptr ||
           std::ranges::count(*names, loader::name_key(name), loader::name_key) != 0;
  };
  asks_bare = !has_name(loader::front_name(level)) && has_name(bare_name);
  const bool is_bundled = client.linking == Linking::bundled;
  asks_by_name = !is_bundled && !to_path(client.cudnn_name).has_parent_path() &&
                 (has_name(loader::front_name(level)) || asks_bare);
  for (const std::string& name : client.library.needed) {
    if (!loader::LibraryName(to_path(name)).part().empty()) parts.push_back(name);
  }

  const auto& folders = target.python.package_folders;
  const auto own = std::find_if(folders.rbegin(), folders.rend(),
                                [&](const os::Path& folder) { return is_within(folder, root); });
  if (needs.is_in_python && own != folders.rend()) packages = canonical(*own);

  os::Path front = is_bundled     ? client.library.file.parent_path() / to_path(client.cudnn_name)
                   : asks_by_name ? os::Path()
                                  : today.front;
  if (asks_by_name && !needs.is_in_python) {
    front = loader::find_on(today.path, loader::front_name(level)).value_or(front);
  } else if (names == nullptr || asks_by_name) {
    front = loader::todays_front(client).value_or(front);
  }
  // A bare name is a link to the front.
  if (!front.empty() && loader::level_of_front(front) == 0)
    front.replace_filename(loader::front_name(level));
  // A bundled one may be missing, with only its backup left.
  if (is_within(front.parent_path(), root) && (has_entry(front) || has_entry(backup_of(front)))) {
    own_front = canonical(front.parent_path()) / front.filename();
  }
}

Reach::Spot Reach::spot_for(const std::string& name) const {
  Spot spot;
  os::Path to_make;
  bool has_met_another = false;
  for (const os::Place& place : today_.path) {
    const os::Path file = loader::file_in(place, to_path(name));
    const bool is_ours = is_within(place.path, root_);
    if (loader::is_offered(place, file)) {
      if (is_ours && !has_met_another) return {canonical(place.path)};
      if (!spot.folder.empty() || !to_make.empty()) break;
      has_met_another = true;
    }
    if (!loader::is_shipped(place.origin) || !spot.folder.empty()) continue;
    const os::Path folder = (place.path / "").parent_path();
    if (is_ours) {
      spot.folder = canonical(folder);
    } else if (to_make.empty() && !has_entry(folder) && is_within(folder.parent_path(), root_)) {
      to_make = canonical(folder.parent_path()) / folder.filename();
    }
  }
  return {spot.folder.empty() ? to_make : spot.folder, has_met_another};
}

bool Reach::takes_shim() const {
  if (level == 0 || (own_front.empty() && !asks_by_name)) return false;
  if (!packages.empty()) return true;
  const auto is_taken = [&](const std::string& name) { return takes(name); };
  return (!own_front.empty() || takes(loader::front_name(level))) &&
         (!asks_bare || takes(bare_name)) && std::ranges::all_of(parts, is_taken);
}

// What is loaded answers only to its own name, which a bare one is not.
bool Reach::takes(const std::string& library) const {
  const bool is_bare = !os::is_windows && library.ends_with(".so");
  if (!packages.empty() && !is_bare) return true;
  const Spot spot = spot_for(library);
  return !spot.folder.empty() && !spot.is_shadowed;
}

}  // namespace cudnnshim::cli
