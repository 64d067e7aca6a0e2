#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "loader/folders.h"
#include "loader/os.h"
#include "loader/text.h"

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
    // An empty entry in LD_LIBRARY_PATH arrives as ".".
    if (std::string_view(entry.dls_name) != ".") folders.emplace_back(entry.dls_name);
  }
  return folders;
}

// Every format of the cache keeps its paths as plain strings, so no header needs parsing. The
// folders from which it takes cuDNN come first.
std::vector<Place> cached_folders() {
  std::vector<Place> with_cudnn;
  std::vector<Place> others;
  std::set<std::string_view> seen;
  std::ostringstream contents;
  contents << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  const std::string_view cache = contents.view();
  for (size_t at = cache.find('/'); at != std::string_view::npos; at = cache.find('/', at)) {
    const std::string_view file = cache.substr(at, cache.find('\0', at) - at);
    at += file.size();
    if (file.find(".so") == std::string_view::npos) continue;  // Bytes of the index.
    const std::string_view folder = file.substr(0, file.rfind('/'));
    const bool is_cudnn = file.substr(folder.size()).starts_with("/libcudnn.so.");
    if (seen.insert(folder).second || is_cudnn) {
      (is_cudnn ? with_cudnn : others).push_back({folder, "loader cache", Standing::on_path});
    }
  }
  with_cudnn.insert(with_cudnn.end(), others.begin(), others.end());
  return with_cudnn;
}

}  // namespace

SearchPath search_path(const Path& client) {
  std::set<Path> in_variable;
  for (const Path& folder : split_paths(environment("LD_LIBRARY_PATH").value_or(""))) {
    in_variable.insert(folder / "");
  }
  const std::vector<Path> folders = linker_folders(client);
  if (folders.empty()) return {{}, cached_folders()};
  // glibc does not say where each came from. Its own start under /lib, or are only the last.
  const auto first_own = std::find_if(folders.begin(), folders.end() - 1, [&](const Path& folder) {
    return folder.native().starts_with("/lib") && !in_variable.contains(folder / "");
  });

  SearchPath path{{}, cached_folders()};
  for (auto folder = folders.begin(); folder != folders.end(); ++folder) {
    if (in_variable.contains(*folder / "")) {
      path.set.push_back({*folder, "LD_LIBRARY_PATH", Standing::on_path});
    } else if (folder < first_own) {
      path.set.push_back({*folder, "the client's RPATH or RUNPATH", Standing::shipped});
    } else {
      path.system.push_back({*folder, "system folder", Standing::on_path});
    }
  }
  return path;
}

std::vector<Place> usual_places() {
  std::vector<Place> places;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const Path& root : split_paths(environment(variable).value_or(""))) {
      places.push_back({root / "lib64", variable});
      places.push_back({root / "lib", variable});
    }
  }
  places.push_back({"/usr/local/cuda/lib64", "CUDA Toolkit"});
  for (const Path& root : numbered_folders("/usr/local", "cuda-")) {
    places.push_back({root / "lib64", "CUDA Toolkit"});
  }
  return places;
}

}  // namespace cudnnshim::os
