#include "loader/places/places.h"

#include <algorithm>
#include <array>
#include <memory>

#include "loader/os/conventions.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/python_layout.h"
#include "loader/os/text.h"
#include "loader/places/store.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::loader {
namespace {

using os::Origin;
using os::Place;
using os::Places;

// Each one's text is the variable's name. All but the first are what a cluster's modules set.
constexpr std::array cudnn_variables{Origin::cudnn_path, Origin::cudnn_root, Origin::cudnn_home,
                                     Origin::easybuild_root};

void append(Places& places, const Places& more) {
  places.insert(places.end(), more.begin(), more.end());
}

void add_wheel_folders(const os::Path& nvidia, std::vector<os::Path>& folders) {
  for (const os::Path& package : entries_of(nvidia)) {
    const os::Path libraries = package / os::library_folder;
    folders.push_back(libraries);
    if (is_there(libraries / "x86_64")) folders.push_back(libraries / "x86_64");
  }
}

Places wheels_in(const os::Path& packages, Origin origin) {
  if (!is_there(packages)) return {};

  return {{packages / "torch" / "lib", origin},
          {packages / "nvidia/cudnn" / os::library_folder, origin},
          {packages / "nvidia/cudnn_jit" / os::library_folder, origin}};
}

Places meanings_of(const os::Path& entry, Origin origin) {
  Places places{{entry, origin}};
  for (const char* below : {"lib", "lib64", "bin"}) {
    if (is_there(entry / below)) places.push_back({entry / below, origin});
  }
  return places;
}

Places with_cuda_subfolders(const Places& places) {
  Places all;
  for (const Place& place : places) {
    all.push_back(place);
    const bool is_cudnns = place.origin == Origin::shim_path ||
                           std::ranges::count(cudnn_variables, place.origin) != 0 ||
                           lower_case(to_text(place.path)).find("cudnn") != std::string::npos;
    if (!is_cudnns || place.origin == Origin::working_folder) continue;
    for (const os::Path& folder : os::subfolders_for_cuda(place.path))
      all.push_back({folder, place.origin, true});
  }
  return all;
}

struct Searcher {
  const os::Path& client;
  const Places& system_path;
  const Python& python;
  const std::vector<os::Path>& remembered;
  const std::vector<os::Path>& stored;

  // Windows has neither a cache nor folders of its own at the end.
  [[nodiscard]] auto start_of_systems_own() const {
    return std::ranges::find_if(system_path, [](const Place& place) {
      return os::has_rpaths &&
             (place.origin == Origin::loader_cache || place.origin == Origin::system_folder);
    });
  }
};

Places set_for_the_client(const Searcher& s) {
  return {s.system_path.begin(), s.start_of_systems_own()};
}

Places pythons_wheels(const Searcher& s) {
  Places places;
  for (const os::Path& packages : s.python.package_folders) {
    append(places, wheels_in(packages, Origin::python_packages));
  }
  return places;
}

Places pythons_conda(const Searcher& s) {
  Places places;
  for (const os::Path& prefix : s.python.prefixes) {
    if (is_there(prefix / "conda-meta")) {
      places.push_back({os::conda_libraries_in(prefix), Origin::python_conda});
    }
  }
  return places;
}

// Unless that is a folder of the system's, whose cuDNN did not come with the client.
Places beside_the_client(const Searcher& s) {
  const os::Path folder = s.client.parent_path();
  const auto end = s.system_path.end();
  if (std::ranges::find(s.start_of_systems_own(), end, folder, &Place::path) != end) return {};
  return {{folder, Origin::beside_client}};
}

Places in_cudnn_variables(const Searcher& /*s*/) {
  Places places;
  for (const Origin origin : cudnn_variables) {
    for (const os::Path& entry : paths_in_variable(origin_text({{}, origin}).c_str())) {
      append(places, meanings_of(entry, origin));
    }
  }
  return places;
}

Places noted_by_install(const Searcher& s) {
  Places places;
  for (const os::Path& folder : s.remembered) places.push_back({folder, Origin::remembered});
  return places;
}

Places in_the_store(const Searcher& s) {
  Places places;
  for (const os::Path& entry : s.stored) append(places, wheels_in(entry, Origin::store));
  std::erase_if(places, [](const Place& place) { return !is_there(place.path); });
  return places;
}

Places in_active_conda(const Searcher& /*s*/) {
  Places places;
  for (const os::Path& prefix : paths_in_variable("CONDA_PREFIX")) {
    places.push_back({os::conda_libraries_in(prefix), Origin::conda_prefix});
  }
  return places;
}

Places the_systems_own(const Searcher& s) {
  return {s.start_of_systems_own(), s.system_path.end()};
}

Places beside_the_shim(const Searcher& /*s*/) {
  Places places{{os::own_folder(), Origin::beside_shim}};
  // `cudnnshim run` may have loaded the shim through a link.
  std::error_code error;
  const os::Path packages = package_folder_of(weakly_canonical(os::own_folder(), error));
  append(places, wheels_in(packages, Origin::shim_packages));
  return places;
}

Places usual_for_cuda(const Searcher& /*s*/) { return os::usual_places(); }

// docs/loading.md states this for users.
constexpr std::array search_steps{
    &set_for_the_client, &pythons_wheels,   &pythons_conda,   &beside_the_client,
    &in_cudnn_variables, &noted_by_install, &in_active_conda, &the_systems_own,
    &beside_the_shim,    &usual_for_cuda,   &in_the_store,
};

}  // namespace

const SearchOrder::Lists& SearchOrder::lists() const {
  if (const Lists* known = made.load()) return *known;
  auto lists = std::make_unique<Lists>();
  Places path;
  for (const Place& place : system_path) {
    append(path, place.origin == Origin::loader_cache ? os::LoaderCache().places() : Places{place});
  }
  Python trusted{{}, python.prefixes};
  for (const auto* some : {&python.package_folders, &python.added_folders}) {
    for (const os::Path& packages : *some) {
      if (is_open_to_strangers(packages)) {
        append(lists->refused, wheels_in(packages, Origin::python_packages));
      } else {
        trusted.package_folders.push_back(packages);
      }
    }
  }
  const std::vector<os::Path> stored = store_entries();
  for (const auto step : search_steps) {
    for (const Place& place :
         with_cuda_subfolders(step({client, path, trusted, remembered, stored}))) {
      const bool is_ours = !is_systems(place.origin) && !is_named(place.origin);
      (is_ours && is_open_to_strangers(place.path) ? lists->refused : lists->places)
          .push_back(place);
    }
  }
  std::vector<os::Path>& folders = lists->folders = wheel_folders(python);
  std::vector<os::Path> neighbours = in_use;
  for (const Place& place : lists->places) {
    if (place.origin == Origin::working_folder) continue;
    folders.push_back(place.path);
    neighbours.push_back(place.path);
  }
  for (const os::Path& entry : stored) add_wheel_folders(entry / "nvidia", folders);
  for (const os::Path& folder : neighbours) {
    for (const os::Path& each : wheel_folders_beside(folder)) add_once(folders, each);
  }
  const Lists* other = nullptr;
  return made.compare_exchange_strong(other, lists.get()) ? *lists.release() : *other;
}

std::vector<os::Path> wheel_folders(const Python& python) {
  std::vector<os::Path> folders;
  for (const auto* some : {&python.package_folders, &python.added_folders}) {
    for (const os::Path& packages : *some) {
      if (!is_open_to_strangers(packages)) add_wheel_folders(packages / "nvidia", folders);
    }
  }
  return folders;
}

std::vector<os::Path> wheel_folders_beside(const os::Path& folder) {
  std::vector<os::Path> folders;
  if (to_text(folder).find("nvidia") == std::string::npos) return folders;
  const char* up = (folder / "").parent_path().filename() == "x86_64" ? "../../.." : "../..";
  const os::Path root = (folder / up).lexically_normal().parent_path();
  if (root.filename() == "nvidia" && !is_open_to_strangers(folder))
    add_wheel_folders(root, folders);
  return folders;
}

Places named_places(const os::Path& entry, Origin origin) {
  return with_cuda_subfolders(meanings_of(entry, origin));
}

}  // namespace cudnnshim::loader
