#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/queried_windows.h"
#include "loader/os/search_path.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

Places search_path_from(const std::string& variable, const Path& working_folder) {
  Places places{{queried(GetSystemDirectoryW), Origin::system_folder},
                {working_folder, Origin::working_folder}};
  for (const Path& folder : split_paths(variable)) {
    places.push_back({from_start(folder), Origin::library_path});
  }
  return places;
}

Places search_path(const Path& client) {
  Places places = search_path_from(environment("PATH").value_or(""), starting_folder());
  // Python, for one, has a DLL's needs looked for beside it first.
  places.insert(places.begin(),
                {{client.parent_path(), Origin::client_folder},
                 {file_at(GetModuleHandleW(nullptr)).parent_path(), Origin::program_folder}});
  return places;
}

LoaderCache::LoaderCache() = default;
// NOLINTBEGIN(readability-convert-member-functions-to-static): Linux has one.
std::vector<Path> LoaderCache::files_named(std::string_view /*name*/) const { return {}; }
Places LoaderCache::places() const { return {}; }
// NOLINTEND(readability-convert-member-functions-to-static)
std::string value_of_token(std::string_view /*name*/) { return {}; }
std::vector<Path> subfolders_for_processor() { return {}; }

std::vector<Path> subfolders_for_cuda(const Path& folder) {
  std::vector<Path> below{folder / "x64"};
  for (const Path& each : numbered_folders(folder, ""))
    below.insert(below.end(), {each, each / "x64"});
  std::erase_if(below, [](const Path& each) { return !is_there(each); });
  return below;
}

Places usual_places() {
  Places places;
  const auto add_toolkit = [&](const Path& root, Origin origin) {
    places.insert(places.end(), {{root / "bin", origin}, {root / "bin" / "x64", origin}});
  };
  for (const Path& root : paths_in_variable("CUDA_PATH")) add_toolkit(root, Origin::cuda_path);
  for (const Path& programs : paths_in_variable("ProgramFiles")) {
    for (const Path& root : numbered_folders(programs / "NVIDIA" / "CUDNN", "v")) {
      places.push_back({root / "bin", Origin::nvidia_folder});
    }
    const Path toolkits = programs / "NVIDIA GPU Computing Toolkit" / "CUDA";
    for (const Path& root : numbered_folders(toolkits, "v")) add_toolkit(root, Origin::toolkit);
    places.push_back({programs / "NVIDIA Corporation" / "NVSMI", Origin::driver_folder});
  }
  return places;
}

}  // namespace cudnnshim::os
