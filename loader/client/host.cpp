#include "loader/client/host.h"

#include <algorithm>

#include "loader/client/caller.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {

Host::Host(const os::LoadedLibrary& client, os::Places path, const Python& python, Remembered noted)
    : accepted(accepted_by(client.file)),
      system_path(std::move(path)),
      remembered(std::move(noted)),
      order(client.file, system_path, python, remembered.folders) {
  for (const std::string& name : client.needed) {
    if (cuda_major == 0) cuda_major = cuda_major_in(name);
  }
}

Host Host::of_this_process(int level, const void* caller) {
  std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const os::LoadedLibrary& calling = caller_at(caller, loaded);
  const os::LoadedLibrary& client = first_to_ask(level, calling, loaded);
  const Python python = running_python(loaded);
  [[maybe_unused]] const bool is_linked = links_level(client, level);
  [[maybe_unused]] const bool is_in_python = !python.prefixes.empty();

  os::Places path = os::search_path(client.file);
  // Windows tries the working folder unasked, so it counts only where it surely would have.
  if (os::is_windows && (is_in_python || !is_linked)) {
    std::erase_if(path, [](auto& place) { return place.origin == os::Origin::working_folder; });
  }
  Host host(client, path, python, Remembered::in(os::own_folder()));
  // Python ignores PATH for its extensions and for ctypes. We still look there.
  if (os::is_windows && is_in_python && (is_linked || &client == &loaded.front())) {
    std::erase_if(host.system_path,
                  [](auto& place) { return place.origin == os::Origin::library_path; });
  }
  if (const auto callers = &calling != &client ? accepted_by(calling.file) : std::nullopt) {
    if (!host.accepted || host.accepted->oldest < callers->oldest) host.accepted = callers;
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
