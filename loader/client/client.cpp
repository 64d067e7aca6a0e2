#include "loader/client/client.h"

#include <algorithm>
#include <deque>
#include <set>

#include "loader/formats/names.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {
namespace {

// The command's own, without what is there only because of where the command lies.
os::Places path_of_any_program(const os::Path& file) {
  os::Places path = os::search_path(file);
  std::erase_if(path, [](const os::Place& place) {
    return place.origin == os::Origin::program_folder || place.origin == os::Origin::rpath;
  });
  return path;
}

void find_in_strings(LibraryFile& library, Client& client) {
  // Only cuDNN's own code, from 7.1 on, reads this variable.
  std::vector<std::string> signs{"CUDNN_LOGDEST_DBG"};
  std::transform(levels.rbegin(), levels.rend(), std::back_inserter(signs), front_name);
  const std::string sign = library.first_mentioned(signs);
  if (sign == signs.front()) {
    client.linking = Linking::statically;
  } else if (!sign.empty()) {
    client.linking = Linking::by_name;
    client.level = level_of_link(sign);
    client.cudnn_name = sign;
  }
}

std::optional<Client> client_in(const os::Path& file, LibraryFile& library, bool reads_strings) {
  // cuDNN itself, or the shim.
  const LibraryName own_name(to_path(library->name));
  if (own_name.stem.starts_with("cudnn") && own_name.major != 0) return std::nullopt;
  Client client;
  for (const std::string& name : library->needed) {
    if (level_of_link(name) == 0) continue;
    const std::string stem = LibraryName(to_path(name)).stem;
    client.level = level_of_link(name);
    client.cudnn_name = name;
    client.linking = stem == "cudnn"       ? Linking::linked
                     : stem == "cudnnshim" ? Linking::to_shim
                                           : Linking::bundled;
    client.imports = library->imports("cudnn");
  }
  if (client.level == 0 && reads_strings) find_in_strings(library, client);
  if (client.level == 0 && client.linking != Linking::statically) return std::nullopt;
  client.library = {file, library->name, library->needed};
  return client;
}

void set_path(Client& client, LibraryFile& library, const os::Places& loaders) {
  client.path = search_path_of(client.library.file, library, loaders);
  client.has_rpath = library->runpath.empty() && !client.path.empty() &&
                     client.path.front().origin == os::Origin::rpath;
}

}  // namespace

std::optional<Client> read_client(const os::Path& file, bool reads_strings) {
  try {
    LibraryFile library(file);
    std::optional<Client> client = client_in(file, library, reads_strings);
    if (client) set_path(*client, library, path_of_any_program(file));
    return client;
  } catch (const BadFile&) {
    return std::nullopt;
  }
}

std::vector<Client> clients_behind(const os::Path& program) {
  // $ORIGIN of a program is where its links lead.
  std::deque<os::Path> pending{os::is_windows ? program : canonical(program)};
  LibraryFile top(pending.front());
  os::Places loaders = path_of_any_program(program);
  if (top->runpath.empty()) loaders = search_path_of(pending.front(), top, loaders);
  std::set<std::string> seen;
  std::vector<Client> clients;
  for (; !pending.empty(); pending.pop_front()) {
    const os::Path& file = pending.front();
    try {
      LibraryFile library(file);
      if (auto client = client_in(file, library, seen.empty())) {
        set_path(clients.emplace_back(*client), library, loaders);
      }
      const os::Places path = search_path_of(file, library, loaders);
      for (const std::string& name : library->needed) {
        if (!seen.insert(lower_case(name)).second || level_of_front(to_path(name)) != 0) continue;
        if (const auto found = find_on(path, name)) pending.push_back(*found);
      }
    } catch (const BadFile&) {
      continue;  // The program will complain of that library itself.
    }
  }
  return clients;
}

}  // namespace cudnnshim::loader
