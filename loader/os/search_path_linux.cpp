#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <sstream>

#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/search_path.h"
#include "loader/os/text.h"

namespace cudnnshim::os {
namespace {

// The client's RPATH, LD_LIBRARY_PATH, its RUNPATH and the system's folders, as glibc has them.
std::vector<Path> linker_folders(const Path& client) {
  Module searcher = loaded(client);
  if (searcher.handle == nullptr) searcher = loaded("");  // The program answers only to this name.
  Dl_serinfo sizes{};
  if (dlinfo(searcher.handle, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(searcher.handle, RTLD_DI_SERINFO, storage.data()) != 0) return {};

  std::vector<Path> folders;
  for (const Dl_serpath& entry : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(entry.dls_name);
  }
  return folders;
}

// The files of the loader cache, in the order in which glibc prefers them.
std::vector<std::string_view> cached_files(std::string_view cache) {
  struct Entry {
    uint32_t flags, name, file, unused;
    uint64_t processor_features;
  };
  constexpr size_t first_entry = 48;
  constexpr std::string_view mark = "glibc-ld.so.cache1.1";
  cache.remove_prefix(std::min(cache.find(mark), cache.size()));  // An older format may come first.
  if (cache.size() < first_entry) return {};
  uint32_t count = 0;
  std::memcpy(&count, &cache[mark.size()], sizeof count);
  std::vector<std::string_view> files;
  for (size_t i = 0; i < std::min<size_t>(count, (cache.size() - first_entry) / sizeof(Entry));
       ++i) {
    Entry entry{};
    std::memcpy(&entry, &cache[first_entry + i * sizeof entry], sizeof entry);
    if (entry.file < cache.size()) files.emplace_back(&cache[entry.file]);
  }
  return files;
}

// cuDNN's fronts stand as files, because two folders can each be first for another major.
Places cached_places() {
  Places fronts;
  Places folders;
  std::set<std::string_view> seen;
  const std::string cache = text_of("/etc/ld.so.cache");
  for (const std::string_view file : cached_files(cache)) {
    const std::string_view folder = file.substr(0, file.rfind('/'));
    if (file.substr(folder.size()).starts_with("/libcudnn.so.")) {
      fronts.push_back({file, Origin::loader_cache});
    }
    if (seen.insert(folder).second) folders.push_back({folder, Origin::loader_cache});
  }
  fronts.insert(fronts.end(), folders.begin(), folders.end());
  return fronts;
}

// Those of the folders that may have come from the variable, since a client's own path can name the
// same ones. If the host has changed the variable, that is all of them.
std::span<const Path> stretch_of(const std::string& variable, const std::vector<Path>& folders) {
  std::vector<Path> entries;
  std::istringstream list(variable + ':');
  for (std::string entry; std::getline(list, entry, ':');) {
    if (std::ranges::count(entries, Path(entry) / "") == 0) entries.push_back(Path(entry) / "");
  }
  const auto found = std::search(
      folders.begin(), folders.end(), entries.begin(), entries.end(),
      [](const Path& a, const Path& entry) { return a / "" == (entry.empty() ? "./" : entry); });
  return found == folders.end() ? std::span(folders) : std::span(found, entries.size());
}

}  // namespace

Places search_path(const Path& client) { return search_path_through(linker_folders(client)); }

Places search_path_through(const std::vector<Path>& folders) {
  const std::string variable = environment("LD_LIBRARY_PATH").value_or("");
  std::set<Path> in_variable;
  for (const Path& folder : split_paths(variable)) in_variable.insert(folder / "");
  // glibc does not say where each came from. Its own are the last few: from the first of those that
  // lies under /lib, or else only the very last.
  constexpr ptrdiff_t most_own = 4;
  const auto last = folders.end() - std::min<ptrdiff_t>(1, std::ssize(folders));
  const auto first_own = std::find_if(
      folders.end() - std::min(most_own, std::ssize(folders)), last, [&](const Path& folder) {
        return folder.native().starts_with("/lib") && !in_variable.contains(folder / "");
      });

  const std::span<const Path> stretch = stretch_of(variable, folders);
  Places places;
  for (auto folder = folders.begin(); folder != first_own; ++folder) {
    const bool is_in_stretch = &*folder >= &stretch.front() && &*folder <= &stretch.back();
    // An empty entry arrives as ".".
    const Origin origin = is_in_stretch && in_variable.contains(*folder / "") ? Origin::library_path
                          : *folder == "." ? Origin::working_folder
                                           : Origin::rpath;
    places.push_back({from_start(*folder), origin, false, folder->is_relative()});
  }
  const Places cached = cached_places();
  places.insert(places.end(), cached.begin(), cached.end());
  for (auto folder = first_own; folder != folders.end(); ++folder) {
    places.push_back({*folder, Origin::system_folder});
  }
  return places;
}

bool is_in_loader_cache(const Path& file) {
  const std::string cache = text_of("/etc/ld.so.cache");
  return cache.find(file.native() + '\0') != std::string::npos;
}

Places usual_places() {
  Places places;
  for (const auto& [variable, origin] :
       {std::pair("CUDA_HOME", Origin::cuda_home), std::pair("CUDA_PATH", Origin::cuda_path)}) {
    for (const Path& root : paths_in_variable(variable)) {
      places.insert(places.end(), {{root / "lib64", origin}, {root / "lib", origin}});
    }
  }
  places.push_back({"/usr/local/cuda/lib64", Origin::toolkit});
  for (const Path& root : numbered_folders("/usr/local", "cuda-")) {
    places.push_back({root / "lib64", Origin::toolkit});
  }
  return places;
}

}  // namespace cudnnshim::os
