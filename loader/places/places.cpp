#include "loader/surroundings.h"

#include <algorithm>

#include "loader/folders.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

using os::Place;
using os::Standing;
using Places = std::vector<Place>;

void append(Places& places, const Places& more) {
  places.insert(places.end(), more.begin(), more.end());
}

// The first loaded file that links cuDNN, or else the program. A framework's library finds the
// cuDNN of its wheel through its own RUNPATH, which the program does not have.
const os::LoadedLibrary& client_among(const std::vector<os::LoadedLibrary>& loaded) {
  const auto is_cudnn = [](const std::string& name) {
    return level_of_front(to_path(name)) != 0 || LibraryName(to_path(name)).stem == "cudnnshim";
  };
  const auto client = std::ranges::find_if(loaded, [&](const os::LoadedLibrary& library) {
    return std::ranges::any_of(library.needed, is_cudnn);
  });
  return client != loaded.end() ? *client : loaded.front();
}

int cuda_major_in(const std::string& name) {
  const LibraryName library(to_path(name));
  // Wheels add a hash after a dash. On Windows, 10.2 is "102" and 9.2 is "92".
  const std::string stem = library.stem.substr(0, library.stem.find('-'));
  if (stem != "cudart" && stem != "cublas" && stem != "cublaslt") return 0;
  return library.major >= 50 ? library.major / 10 : library.major;
}

int first_cuda_major(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const int major = cuda_major_in(name)) return major;
  }
  return 0;
}

os::Path conda_libraries(const os::Path& prefix) {
  return os::is_windows ? prefix / "Library" / "bin" : prefix / "lib";
}

Places wheels_in(const os::Path& packages, const std::string& source, Standing standing) {
  if (!is_there(packages)) return {};
  const char* libraries = os::is_windows ? "bin" : "lib";
  return {{packages / "torch" / "lib", source, standing},
          {packages / "nvidia/cudnn" / libraries, source, standing},
          {packages / "nvidia/cudnn_jit" / libraries, source, standing}};
}

Places places_of(const Python& python) {
  Places places;
  for (const os::Path& packages : python.package_folders) {
    append(places, wheels_in(packages, "the running Python's packages", Standing::shipped));
  }
  for (const os::Path& prefix : python.prefixes) {
    if (!is_there(prefix / "conda-meta")) continue;
    places.push_back({conda_libraries(prefix), "the running Python's conda", Standing::shipped});
  }
  return places;
}

// NVIDIA's installer for Windows keeps a folder for each CUDA release below `bin`.
Places with_cuda_subfolders(const Places& places) {
  if (!os::is_windows) return places;
  Places all;
  for (const Place& place : places) {
    all.push_back(place);
    const bool is_cudnns = lower_case(to_text(place.path)).find("cudnn") != std::string::npos;
    if (!is_cudnns && !place.source.starts_with("CUDNN")) continue;
    std::vector<os::Path> below{place.path / "x64"};
    for (const os::Path& folder : numbered_folders(place.path, "")) {
      below.insert(below.end(), {folder, folder / "x64"});
    }
    for (const os::Path& folder : below) {
      if (is_there(folder)) all.push_back({folder, "below " + place.source});
    }
  }
  return all;
}

Places meanings_of(const os::Path& entry, const std::string& variable) {
  Places places{{entry, variable}};
  for (const char* below : {"lib", "lib64", "bin"}) {
    if (is_there(entry / below)) places.push_back({entry / below, variable});
  }
  return places;
}

Places hinted_places(const os::Path& client) {
  Places places{{client.parent_path(), "beside the client", Standing::shipped}};
  for (const os::Path& entry : split_paths(os::environment("CUDNN_PATH").value_or(""))) {
    append(places, meanings_of(entry, "CUDNN_PATH"));
  }
  for (const os::Path& prefix : split_paths(os::environment("CONDA_PREFIX").value_or(""))) {
    places.push_back({conda_libraries(prefix), "CONDA_PREFIX"});
  }
  return places;
}

Places places_for(const os::Path& client, const os::SearchPath& path, const Places& in_python) {
  Places places = path.set;
  if (!in_python.empty()) {
    // Frameworks load their own wheel whatever the search path says.
    const auto is_shipped = [](const Place& place) { return place.standing == Standing::shipped; };
    places.insert(std::stable_partition(places.begin(), places.end(), is_shipped),
                  in_python.begin(), in_python.end());
  }
  for (const Place& place : hinted_places(client)) {
    const bool is_systems =
        std::ranges::find(path.system, place.path, &Place::path) != path.system.end();
    if (!is_systems || place.standing != Standing::shipped) places.push_back(place);
  }
  append(places, path.system);
  places.push_back({os::own_folder(), "beside cudnnshim"});
  // `cudnnshim run` may have loaded the shim through a link.
  std::error_code error;
  const os::Path packages = package_folder_of(weakly_canonical(os::own_folder(), error));
  append(places, wheels_in(packages, "the packages beside cudnnshim's", Standing::elsewhere));
  append(places, os::usual_places());
  return with_cuda_subfolders(places);
}

}  // namespace

Surroundings Surroundings::of_this_process() {
  std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const os::LoadedLibrary& client = client_among(loaded);
  Surroundings found = of(client, os::search_path(client.file), running_python(loaded));
  for (const os::LoadedLibrary& library : loaded) {
    if (found.client_cuda_major == 0) found.client_cuda_major = cuda_major_in(library.name);
  }
  found.loaded = std::move(loaded);
  return found;
}

Surroundings Surroundings::of(const os::LoadedLibrary& client, const os::SearchPath& path,
                              const Python& python) {
  Surroundings found;
  found.client_cuda_major = first_cuda_major(client.needed);
  found.places = places_for(client.file, path, places_of(python));
  for (const os::Path& packages : python.package_folders) {
    if (is_there(packages / "nvidia")) found.wheel_roots.push_back(packages / "nvidia");
  }
  return found;
}

const os::LoadedLibrary* Surroundings::loaded_as(std::string_view name) const {
  const std::string wanted = os::is_windows ? lower_case(name) : std::string(name);
  const auto library = std::ranges::find(loaded, wanted, &os::LoadedLibrary::name);
  return library != loaded.end() ? &*library : nullptr;
}

bool is_shim(const os::LoadedLibrary& library) {
  const os::Module module = os::loaded(library.file);
  return module.handle != nullptr && os::symbol(module, shim_mark) != nullptr;
}

std::vector<os::Place> named_places(const os::Path& entry, const std::string& variable) {
  return with_cuda_subfolders(meanings_of(entry, variable));
}

}  // namespace cudnnshim::loader
