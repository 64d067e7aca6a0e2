#include "loader/places/system_path.h"

#include <algorithm>
#include <set>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

os::Places own_places(const std::string& list, const os::Path& file) {
  os::Places places;
  std::set<std::string> seen;
  for (std::string folder : split_list(list, ':')) {
    if (!seen.insert(folder).second) continue;
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin)) folder.replace(0, origin.size(), to_text(file.parent_path()));
    }
    places.push_back({from_start(to_path(folder)).lexically_normal(), os::Origin::rpath});
  }
  return places;
}

}  // namespace

os::Places search_path_of(const os::Path& file, LibraryFile& library, os::Places loaders) {
  using enum os::Origin;
  for (os::Place& place : loaders) {
    if (place.origin == client_folder) place.path = file.parent_path();
  }
  auto where = loaders.begin();
  if (!library->runpath.empty()) {
    std::erase_if(loaders, [](const os::Place& place) { return place.origin == rpath; });
    where = std::ranges::find_if(loaders, [](const os::Place& place) {
      return place.origin == loader_cache || place.origin == system_folder;
    });
  }
  const os::Places own =
      own_places(library->runpath.empty() ? library->rpath : library->runpath, file);
  loaders.insert(where, own.begin(), own.end());
  return loaders;
}

bool is_offered(const os::Place& place, const os::Path& file) {
  return os::is_plain_file(file) &&
         (place.origin != os::Origin::loader_cache || os::is_in_loader_cache(file));
}

bool is_of_windows(const os::Places& path, const os::Path& file) {
  return os::is_windows && std::ranges::any_of(path, [&](const os::Place& place) {
           return place.origin == os::Origin::system_folder &&
                  lower_case(to_text(place.path)) == lower_case(to_text(file.parent_path()));
         });
}

std::optional<os::Path> find_on(const os::Places& path, const std::string& name) {
  for (const os::Place& place : path) {
    os::Path file = file_in(place, to_path(name));
    if (is_offered(place, file) && LibraryFile::try_open(file)) return file;
  }
  return std::nullopt;
}

}  // namespace cudnnshim::loader
