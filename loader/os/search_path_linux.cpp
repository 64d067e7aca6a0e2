#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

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

// Gives each name and its file, in the order in which glibc prefers them.
template <class Visit>
void for_each_cached(std::string_view cache, Visit visit) {
  struct CacheEntry {
    uint32_t flags, name, file, unused;
    uint64_t processor_features;
  };
  constexpr size_t first_entry = 48;
  constexpr std::string_view mark = "glibc-ld.so.cache1.1";
  cache.remove_prefix(std::min(cache.find(mark), cache.size()));  // An older format may come first.
  if (cache.size() < first_entry) return;
  uint32_t count = 0;
  std::memcpy(&count, &cache[mark.size()], sizeof count);
  const size_t room = (cache.size() - first_entry) / sizeof(CacheEntry);
  for (size_t i = 0; i < std::min<size_t>(count, room); ++i) {
    CacheEntry entry{};
    std::memcpy(&entry, &cache[first_entry + i * sizeof entry], sizeof entry);
    if (std::max(entry.name, entry.file) >= cache.size()) continue;
    visit(std::string_view(&cache[entry.name]), std::string_view(&cache[entry.file]));
  }
}

constexpr const char* cache_file = "/etc/ld.so.cache";

// From 1 to 4, as in x86-64-v3. 0 on another processor.
int processor_level() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma"))
    return 2;
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 4 : 3;
#else
  return 0;
#endif
}

Places systems_places() {
  Places places = search_path({});
  places.erase(places.begin(), std::ranges::find(places, Origin::loader_cache, &Place::origin));
  return places;
}

// Those of the folders that may have come from the variable, since a client's own path can name the
// same ones. If the host has changed the variable, that is all of them.
std::span<const Path> stretch_of(const std::vector<std::string>& entries,
                                 const std::vector<Path>& folders) {
  const auto found = std::search(folders.begin(), folders.end(), entries.begin(), entries.end(),
                                 [](const Path& folder, const std::string& entry) {
                                   return folder.native() == (entry.empty() ? "." : entry);
                                 });
  return found == folders.end() ? std::span(folders) : std::span(found, entries.size());
}

// As glibc reads it: each once, and without a slash at its end.
std::vector<std::string> entries_of_variable(const std::string& variable) {
  std::vector<std::string> entries;
  std::set<std::string> seen;
  for (size_t start = 0; !variable.empty() && start <= variable.size();) {
    const size_t end = std::min(variable.find_first_of(":;", start), variable.size());
    std::string entry = variable.substr(start, end - start);
    while (entry.size() > 1 && entry.ends_with('/')) entry.pop_back();
    if (seen.insert(entry).second) entries.push_back(std::move(entry));
    start = end + 1;
  }
  return entries;
}

}  // namespace

Places search_path(const Path& client) { return search_path_through(linker_folders(client)); }

Places search_path_through(const std::vector<Path>& folders) {
  const std::vector<std::string> entries =
      entries_of_variable(environment("LD_LIBRARY_PATH").value_or(""));
  const std::set<std::string_view> in_variable(entries.begin(), entries.end());
  // glibc does not say where each came from. Its own are the last few: from the first of those that
  // lies under /lib, or else only the very last.
  constexpr ptrdiff_t most_own = 4;
  const auto last = folders.end() - std::min<ptrdiff_t>(1, std::ssize(folders));
  const auto first_own = std::find_if(
      folders.end() - std::min(most_own, std::ssize(folders)), last, [&](const Path& folder) {
        return folder.native().starts_with("/lib") && !in_variable.contains(folder.native());
      });

  const std::span<const Path> stretch = stretch_of(entries, folders);
  Places places;
  for (auto folder = folders.begin(); folder != first_own; ++folder) {
    const bool is_in_stretch = &*folder >= &stretch.front() && &*folder <= &stretch.back();
    // An empty entry arrives as ".".
    const Origin origin = is_in_stretch && in_variable.contains(folder->native())
                              ? Origin::library_path
                          : *folder == "." ? Origin::working_folder
                                           : Origin::own_path;
    places.push_back({from_start(*folder), origin, false, folder->is_relative()});
  }
  places.push_back({cache_file, Origin::loader_cache});
  for (auto folder = first_own; folder != folders.end(); ++folder) {
    places.push_back({*folder, Origin::system_folder});
  }
  return places;
}

Places search_path_from(const std::string& variable, const Path& working_folder) {
  Places places;
  for (const std::string& entry : entries_of_variable(variable)) {
    const Path folder = entry.starts_with('$') ? Path(entry) : working_folder / entry;
    places.push_back({entry.empty() || entry == "." ? working_folder : folder,
                      entry.empty() ? Origin::working_folder : Origin::library_path});
  }
  std::ranges::move(systems_places(), std::back_inserter(places));
  return places;
}

LoaderCache::LoaderCache() : text_(text_of(cache_file)) {}

std::vector<Path> LoaderCache::files_named(std::string_view name) const {
  std::vector<Path> files;
  for_each_cached(text_, [&](std::string_view each, std::string_view file) {
    if (each == name) files.emplace_back(file);
  });
  return files;
}

Places LoaderCache::places() const {
  Places fronts;
  Places folders;
  std::set<std::string_view> seen;
  for_each_cached(text_, [&](std::string_view name, std::string_view file) {
    const std::string_view folder = file.substr(0, file.rfind('/'));
    if (name.starts_with("libcudnn.so.")) fronts.push_back({file, Origin::loader_cache});
    if (seen.insert(folder).second) folders.push_back({folder, Origin::loader_cache});
  });
  fronts.insert(fronts.end(), folders.begin(), folders.end());
  return fronts;
}

std::string value_of_token(std::string_view name) {
  if (name == "LIB") {
    // The first of its own folders, such as /lib/x86_64-linux-gnu, /lib64 or /usr/lib.
    const Places own = systems_places();
    const std::string folder = own.size() > 1 ? own[1].path : "/lib";
    return folder.substr(std::min(folder.rfind("/lib") + 1, folder.size()));
  }
#ifdef __x86_64__
  return __builtin_cpu_is("intel") && processor_level() >= 3 ? "haswell" : "x86_64";
#else
  return "aarch64";
#endif
}

std::vector<Path> subfolders_for_processor() {
  const auto is_before = [](const char* release) {
    return strverscmp(gnu_get_libc_version(), release) < 0;
  };
  std::vector<Path> below;
  for (int level = is_before("2.33") ? 0 : processor_level(); level >= 2; --level) {
    below.emplace_back("glibc-hwcaps/x86-64-v" + std::to_string(level));
  }
  if (!is_before("2.37")) return below;
  // Each choice of these, the longest first.
  const std::array<std::string, 3> steps{"tls", value_of_token("PLATFORM"),
                                         processor_level() != 0 ? "x86_64" : "atomics"};
  for (unsigned choice = 7; choice != 0; --choice) {
    Path& path = below.emplace_back();
    for (unsigned i = 0; i < steps.size(); ++i) {
      if ((choice & 4U >> i) != 0) path /= steps[i];
    }
  }
  return below;
}

std::vector<Path> subfolders_for_cuda(const Path& /*folder*/) { return {}; }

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
