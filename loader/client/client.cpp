#include "loader/client/client.h"

#include <algorithm>
#include <set>

#include "loader/client/mentions.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"
#include "loader/resolve/search_path.h"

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
    if (stem == "cudnn" ? !is_linked
                        : std::ranges::count(client.library.needed, stem, stem_of) == 0) {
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

bool Client::links_toolkit() const {
  return std::ranges::any_of(library.needed,
                             [](auto& name) { return cuda_library(name) != nullptr; });
}

bool Client::links_parts() const {
  return std::ranges::any_of(
      library.needed, [](const std::string& name) { return stem_of(name).starts_with("cudnn_"); });
}

Client read_needs(const os::Path& file, LibraryFile& library, bool reads_strings) {
  Client client;
  client.library = {file, library->name, {}};
  // cuDNN itself, the shim, an alias of it, or a library of the toolkit.
  if ((is_nvidias(library->name) && !LibraryName(to_path(library->name)).version.empty()) ||
      is_shim(library))
    return client;
  client.library.needed = library->needed;
  std::erase_if(client.library.needed,
                [](auto& name) { return is_in_private_folder(to_path(name)); });
  client.has_rpath = library->runpath.empty() && !library->rpath.empty();

  for (const std::string& name : client.library.needed) add_link(name, client);
  if (client.level != 0) client.imports = library->imports("cudnn");
  if (reads_strings) add_from_strings(library, client);
  return client;
}

Process process_of(const os::Path& file, const Files& files) {
  Process process{path_of_any_program()};
  if (files.facts_of(file).headers.is_program) {
    process.program = file;
  } else {
    process.entries = {file};
  }
  return process;
}

std::vector<Client> clients_behind(const os::Path& file) {
  const LibraryFile readable(file);
  const Disk disk;
  const Resolution resolution = resolve(process_of(file, disk), disk);
  std::vector<Client> clients;
  for (const Module& module : resolution.modules) {
    if (module.is_the_systems) continue;
    try {
      LibraryFile library(module.file);
      Client client = read_needs(module.file, library, true);
      client.has_rpath = !module.path->empty() && module.path->front().origin == os::Origin::rpath;
      if (client.linking != Linking::none || client.links_toolkit() || !client.opens.empty())
        clients.push_back(std::move(client));
    } catch (const BadFile&) {
      continue;  // The program will complain of that library itself.
    }
  }
  return clients;
}

}  // namespace cudnnshim::loader
