#include "loader/cli/install/root.h"

#include <algorithm>

#include "loader/cli/install/files.h"
#include "loader/cli/target/scan.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

namespace cudnnshim::cli {
namespace {

// A Python that is the system's keeps what `pip --user` installs outside its prefix.
os::Path root_of_python(const Target& target) {
  const bool is_project =
      is_directory(target.project) && is_within(target.path, canonical(target.project));
  if (is_project) return canonical(target.project);
  const auto is_in_prefix = [&](auto& each) { return is_inside(each.library.file, target.path); };
  if (is_own_root(target.path) ||
      (is_environment(target.path) && std::ranges::any_of(target.clients, is_in_prefix)))
    return target.path;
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
  const auto is_beside = [&](const os::Place& place) {
    const os::Path folder = place.path.lexically_normal();
    return !is_inside(folder, root) && is_inside(folder, root.parent_path());
  };
  if (!is_front &&
      std::ranges::any_of(search_path_of(canonical(file), {}, loader::Disk()), is_beside))
    root = root.parent_path();
  const auto is_the_systems = [&](const os::Place& place) { return is_within(place.path, root); };
  os::Places systems = os::LoaderCache().places();
  std::ranges::copy_if(loader::path_of_any_program(), std::back_inserter(systems),
                       [](auto& place) { return place.origin == os::Origin::system_folder; });
  const bool is_shared = is_open_to_strangers(root) || std::ranges::any_of(systems, is_the_systems);
  return is_shared ? os::Path() : root;
}

os::Path root_of_command(const Target& target) {
  if (!target.interpreter.empty()) return canonical(target.python.prefixes.front());
  if (target.clients.empty()) return {};
  const Client& client = target.clients.front();
  for (const loader::Names& names : client.opens) {
    const os::Path asked = to_path(names.front());
    if (asked.is_absolute() && loader::LibraryName(asked).is_front())
      return root_around(asked.parent_path() / client.cudnn_name);
  }
  // With no RPATH, the system looks beside the program for what its libraries need.
  return root_around(os::has_rpaths ? client.library.file : target.watched.front().program);
}

}  // namespace

bool is_within(const os::Path& folder, const os::Path& root) {
  return !root.empty() && is_there(folder) && is_inside(canonical(folder), root);
}

bool is_own_root(const os::Path& prefix) {
  return is_there(prefix / "pyvenv.cfg") || is_there(prefix / "conda-meta") ||
         (is_environment(prefix) && has_entry(prefix / record_name));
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

}  // namespace cudnnshim::cli
