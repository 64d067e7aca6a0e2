#include "loader/client/host.h"

#include <algorithm>

#include "loader/client/caller.h"
#include "loader/client/frameworks.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

int cuda_major_in(const std::string& name) {
  const LibraryName library(to_path(name));
  // Wheels add a hash after a dash. On Windows, 10.2 is "102" and 9.2 is "92".
  const std::string stem = library.stem.substr(0, library.stem.find('-'));
  if (stem != "cudart" && stem != "cublas" && stem != "cublaslt") return 0;
  return library.major >= 50 ? library.major / 10 : library.major;
}

}  // namespace

Host::Host(const os::LoadedLibrary& client, os::Places path, const Python& python)
    : oldest_accepted(oldest_accepted_by(client.file)),
      system_path(std::move(path)),
      order(client.file, system_path, python) {
  for (const std::string& name : client.needed) {
    if (cuda_major == 0) cuda_major = cuda_major_in(name);
  }
}

Host Host::of_this_process(int level, const void* caller) {
  std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const os::LoadedLibrary& calling = caller_at(caller, loaded);
  const os::LoadedLibrary& client = first_to_ask(level, calling, loaded);
  const Python python = running_python(loaded);
  const bool is_linked = links_level(client, level);
  const bool is_in_python = !python.prefixes.empty();

  os::Places path = os::search_path(client.file);
  // Windows tries the working folder unasked, so it counts only where it surely would have.
  if (os::is_windows && (is_in_python || !is_linked)) {
    std::erase_if(path, [](auto& place) { return place.origin == os::Origin::working_folder; });
  }
  Host host(client, path, python);
  // Python ignores PATH for its extensions and for ctypes. We still look there.
  if (os::is_windows && is_in_python && (is_linked || &client == &loaded.front())) {
    std::erase_if(host.system_path,
                  [](auto& place) { return place.origin == os::Origin::library_path; });
  }
  if (&calling != &client) {
    host.oldest_accepted = std::max(host.oldest_accepted, oldest_accepted_by(calling.file));
  }
  for (const os::LoadedLibrary& library : loaded) {
    if (host.cuda_major == 0) host.cuda_major = cuda_major_in(library.name);
  }
  host.loaded = std::move(loaded);
  return host;
}

const os::LoadedLibrary* Host::loaded_as(std::string_view name) const {
  const std::string wanted = os::is_windows ? lower_case(name) : std::string(name);
  const auto library = std::ranges::find(loaded, wanted, &os::LoadedLibrary::name);
  return library != loaded.end() ? &*library : nullptr;
}

}  // namespace cudnnshim::loader
