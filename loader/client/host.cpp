#include "loader/client/host.h"

#include <algorithm>

#include "loader/client/caller.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {

Host::Host(const os::LoadedLibrary& client, os::Places path, Python python, Remembered noted,
           std::vector<os::LoadedLibrary> loaded_now)
    : loaded(std::move(loaded_now)),
      accepted(accepted_by(client.file)),
      remembered(std::move(noted)) {
  std::vector<os::Path> in_use;
  for (const std::string& name : client.needed) {
    if (cuda_major == 0) cuda_major = cuda_major_in(name);
  }
  for (const os::LoadedLibrary& library : loaded) {
    const int major = cuda_major_in(library.name);
    if (major != 0) in_use.push_back(library.file.parent_path());
    if (cuda_major == 0) cuda_major = major;
  }
  companions.system_path = path;
  companions.order.reset(new SearchOrder{client.file, std::move(path), std::move(python),
                                         remembered.folders, std::move(in_use)});
}

Host Host::of_this_process(int level, const void* caller) {
  const std::vector<os::LoadedLibrary> loaded = os::loaded_libraries();
  const os::LoadedLibrary& calling = caller_at(caller, loaded);
  const os::LoadedLibrary& client = first_to_ask(level, calling, loaded);
  const Python python = running_python(loaded);
  os::Places path = os::search_path(client.file);
  const bool is_linked = links_level(client, level);
  // Where a file cannot name its folders, the loader tries the working folder unasked, and Python
  // has it ignore the search variable for its extensions and for ctypes. We still look there.
  const auto leave_out = [](os::Places& places, os::Origin origin) {
    std::erase_if(places, [&](auto& place) { return !os::has_rpaths && place.origin == origin; });
  };
  if (python.is_known() || !is_linked) leave_out(path, os::Origin::working_folder);
  Remembered noted = Remembered::for_client(level, os::own_folder(), python.package_folders, path);
  Host host(client, std::move(path), python, std::move(noted), loaded);
  if (python.is_known() && (is_linked || &client == &loaded.front()))
    leave_out(host.companions.system_path, os::Origin::library_path);
  if (const auto callers = &calling != &client ? accepted_by(calling.file) : std::nullopt) {
    if (!host.accepted || host.accepted->oldest < callers->oldest) host.accepted = callers;
  }
  return host;
}

const os::LoadedLibrary* Host::loaded_as(std::string_view name) const {
  const auto library = std::ranges::find(loaded, os::name_key(name), &os::LoadedLibrary::name);
  return library != loaded.end() ? &*library : nullptr;
}

}  // namespace cudnnshim::loader
