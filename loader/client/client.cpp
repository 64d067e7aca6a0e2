#include "loader/client/client.h"

#include <algorithm>
#include <deque>
#include <set>

#include "loader/client/mentions.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {
namespace {

std::string stem_of(const std::string& name) { return LibraryName(to_path(name)).stem; }

void add_link(const std::string& name, Client& client) {
  const LibraryName library(to_path(name));
  if (level_of_link(name) != 0) {
    client.level = level_of_link(name);
    client.cudnn_name = name;
    client.linking = library.stem == "cudnn"       ? Linking::linked
                     : library.stem == "cudnnshim" ? Linking::to_shim
                                                   : Linking::bundled;
  } else if (client.level == 0 && !library.part().empty() && !is_one_file(library.major)) {
    client.level = library.major;
    client.cudnn_name = front_name(library.major);
    client.linking = Linking::linked;
  }
}

void add_from_strings(LibraryFile& library, Client& client) {
  const Mentions mentions = mentions_in(library);
  const bool is_linked = client.linking != Linking::none;
  // Its names are then cuDNN's own, for what it can do without.
  if (!is_linked && mentions.has_cudnn_inside) {
    client.linking = Linking::statically;
    return;
  }
  // The newest first, and a bare name last.
  for (auto name = mentions.libraries.rbegin(); name != mentions.libraries.rend(); ++name) {
    const std::string stem = stem_of(*name);
    if (stem == "cudnn" ? !is_linked : std::ranges::count(library->needed, stem, stem_of) == 0) {
      client.add_opened(*name);
    }
  }
  client.composes_name =
      !is_linked &&
      (mentions.composes_name || (mentions.names_function && client.linking != Linking::by_name));
  if (client.composes_name) client.linking = Linking::by_name;
}

}  // namespace

void Client::add_opened(const std::string& name) {
  const std::string stem = stem_of(name);
  auto names = std::ranges::find(opens, stem, [](const Names& each) { return stem_of(each[0]); });
  if (names == opens.end()) names = opens.emplace(names);
  if (std::ranges::count(*names, name) == 0) names->push_back(name);
  if (stem != "cudnn" || level != 0) return;
  linking = Linking::by_name;
  level = level_of_link(name);
  cudnn_name = level != 0 ? front_name(level) : name;
}

int Client::cuda_major() const {
  for (const std::string& name : library.needed) {
    if (const int major = cuda_major_in(name)) return major;
  }
  for (const Names& names : opens) {
    if (names.size() == 1 && cuda_major_in(names[0]) != 0) return cuda_major_in(names[0]);
  }
  return 0;
}

bool Client::links_parts() const {
  return std::ranges::any_of(
      library.needed, [](const std::string& name) { return stem_of(name).starts_with("cudnn_"); });
}

// The command's own, without what is there only because of where the command lies.
os::Places path_of_any_program(const os::Path& file) {
  os::Places path = os::search_path(file);
  std::erase_if(path, [](const os::Place& place) {
    return place.origin == os::Origin::program_folder || place.origin == os::Origin::rpath;
  });
  return path;
}

Client read_needs(const os::Path& file, LibraryFile& library, bool reads_strings) {
  Client client;
  client.library = {file, library->name, library->needed};
  // cuDNN itself, the shim, or a library of the toolkit.
  if (is_nvidias(library->name) && LibraryName(to_path(library->name)).major != 0) return client;
  if (is_shim(library)) return client;  // An alias of it, under a bare name.
  for (const std::string& name : library->needed) add_link(name, client);
  if (client.level != 0) client.imports = library->imports("cudnn");
  if (reads_strings) add_from_strings(library, client);
  return client;
}

void set_path(Client& client, LibraryFile& library, const os::Places& loaders) {
  client.path = search_path_of(client.library.file, library, loaders);
  client.has_rpath = library->runpath.empty() && !client.path.empty() &&
                     client.path.front().origin == os::Origin::rpath;
}

std::vector<Client> clients_behind(const os::Path& program) {
  // $ORIGIN of a program is where its links lead.
  std::deque<os::Path> pending{os::is_windows ? program : canonical(program)};
  LibraryFile top(pending.front());
  os::Places loaders = path_of_any_program(program);
  if (os::is_windows) {
    loaders.insert(loaders.begin(), {program.parent_path(), os::Origin::program_folder});
  }
  if (top->runpath.empty()) loaders = search_path_of(pending.front(), top, loaders);
  std::set<std::string> seen;
  std::vector<Client> clients;
  for (; !pending.empty(); pending.pop_front()) {
    const os::Path& file = pending.front();
    try {
      LibraryFile library(file);
      if (Client client = read_needs(file, library, true); client.linking != Linking::none) {
        set_path(clients.emplace_back(std::move(client)), library, loaders);
      }
      const os::Places path = search_path_of(file, library, loaders);
      for (const std::string& name : library->needed) {
        if (!seen.insert(lower_case(name)).second || is_nvidias(name)) continue;
        const auto found = find_on(path, name);
        if (found && !is_of_windows(path, *found)) pending.push_back(*found);
      }
    } catch (const BadFile&) {
      continue;  // The program will complain of that library itself.
    }
  }
  return clients;
}

}  // namespace cudnnshim::loader
