#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/queried_windows.h"
#include "loader/os/search_path.h"
#include "loader/os/text.h"

namespace cudnnshim::os {

Places search_path(const Path& client) {
  // Python, for one, has a DLL's needs looked for beside it first.
  Places places{{client.parent_path(), Origin::client_folder},
                {file_at(GetModuleHandleW(nullptr)).parent_path(), Origin::program_folder},
                {queried(GetSystemDirectoryW), Origin::system_folder},
                {starting_folder(), Origin::working_folder}};
  for (const Path& folder : split_paths(environment("PATH").value_or(""))) {
    places.push_back({from_start(folder), Origin::library_path});
  }
  return places;
}

bool is_in_loader_cache(const Path& /*file*/) { return false; }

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
