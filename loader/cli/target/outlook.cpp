#include "loader/cli/target/outlook.h"

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::cli {

loader::Host host_for(const ClientNeeds& needs, const Today& today, const Target& target,
                      loader::Remembered noted) {
  // On Windows the shim looks in more places than the system would.
  os::Places path = os::is_windows ? needs.client->path : today.path;
  if (os::is_windows && !needs.start.program.empty()) {
    path.insert(path.begin(), {needs.start.program.parent_path(), os::Origin::program_folder});
  }
  const bool has_python = needs.is_in_python || target.kind == Target::Kind::none;
  loader::Host host(needs.client->library, path, has_python ? target.python : loader::Python{},
                    std::move(noted));
  host.cuda_major = needs.cuda_major();
  host.accepted = needs.accepted();
  return host;
}

const Outlook& Outlooks::of(int level, const loader::Host& host,
                            const std::vector<os::Path>& only) {
  std::string key{static_cast<char>(level), static_cast<char>(host.cuda_major)};
  key += host.accepted ? host.accepted->oldest.text() : "";
  for (const os::Path& folder : only) key += to_text(folder);
  key += '\n' + host.remembered.text({}, {});
  for (const os::Place& place : host.order.places) {
    if (is_there(place.path)) key += to_text(place.path);
  }
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  Outlook made{host, {level, only, host, &gpus_}, {host.system_path, host.order}};
  return known_.emplace(key, std::move(made)).first->second;
}

std::optional<os::Path> locate_for(const ClientNeeds& needs, const std::string& name,
                                   const Outlook& outlook, const Target& target) {
  const loader::CudaLibrary* library = loader::cuda_library(name);
  const bool is_bare = library != nullptr && loader::LibraryName(to_path(name)).major == 0;
  const std::string versioned = is_bare ? library->name_in(needs.cuda_major()) : "";
  const std::string& wanted = versioned.empty() ? name : versioned;
  if (auto file = outlook.companions.locate_elsewhere(wanted)) return file;
  const auto own = target.binaries.find(loader::name_key(wanted));
  return own != target.binaries.end() ? std::optional(own->second.file) : std::nullopt;
}

}  // namespace cudnnshim::cli
