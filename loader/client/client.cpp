#include "loader/cli/client.h"

#include <algorithm>
#include <deque>
#include <set>

#include "loader/folders.h"
#include "loader/formats/library_file.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::cli {
namespace {

using namespace loader;

std::vector<os::Place> own_places(const std::string& list, const os::Path& file) {
  std::vector<os::Place> places;
  for (std::string folder : split_list(list, ':')) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin)) folder.replace(0, origin.size(), to_text(file.parent_path()));
    }
    places.push_back({to_path(folder).lexically_normal(), "the client's RPATH or RUNPATH",
                      os::Standing::shipped});
  }
  return places;
}

// What the system would search, had it loaded the file. An RPATH also serves the libraries below.
os::SearchPath search_path_of(const os::Path& file, LibraryFile& library,
                              const std::vector<os::Place>& inherited) {
  os::SearchPath path = os::search_path(file);
  std::erase_if(path.set, [](const os::Place& place) { return place.path == os::own_folder(); });
  const auto add = [&](auto where, const std::vector<os::Place>& places) {
    path.set.insert(where, places.begin(), places.end());
  };
  add(path.set.end(), own_places(library->runpath, file));
  if (library->runpath.empty()) {
    add(path.set.begin(), inherited);
    add(path.set.begin(), own_places(library->rpath, file));
  }
  return path;
}

std::optional<os::Path> find_on(const os::SearchPath& path, const std::string& name) {
  for (const auto* places : {&path.set, &path.system}) {
    for (const os::Place& place : *places) {
      if (is_there(place.path / to_path(name))) return place.path / to_path(name);
    }
  }
  return std::nullopt;
}

void find_in_strings(LibraryFile& library, Client& client) {
  constexpr uint64_t piece = 4 << 20;
  constexpr uint64_t overlap = 32;
  const Range strings = library->section(os::is_windows ? ".rdata" : ".rodata").value_or(Range{});
  for (uint64_t at = 0; at < strings.size; at += piece) {
    const std::string text =
        library.contents().bytes(strings.offset + at, std::min(piece + overlap, strings.size - at));
    // Only cuDNN's own code, from 7.1 on, reads this variable.
    if (text.find("CUDNN_LOGDEST_DBG") != std::string::npos) {
      client.linking = Linking::statically;
      return;
    }
    for (const int level : levels) {
      if (level <= client.level || text.find(front_name(level)) == std::string::npos) continue;
      client.linking = Linking::by_name;
      client.level = level;
      client.cudnn_name = front_name(level);
    }
  }
}

std::optional<Client> client_in(const os::Path& file, LibraryFile& library, bool reads_strings,
                                const std::vector<os::Place>& inherited) {
  // cuDNN itself, or the shim.
  if (LibraryName(to_path(library->name)).stem.starts_with("cudnn") &&
      LibraryName(to_path(library->name)).major != 0) {
    return std::nullopt;
  }
  Client client;
  for (const std::string& name : library->needed) {
    const std::string stem = LibraryName(to_path(name)).stem;
    const int level = stem == "cudnnshim" ? 9 : level_of_front(to_path(name));
    if (level == 0) continue;
    client.level = level;
    client.cudnn_name = name;
    client.linking = stem == "cudnn"       ? Linking::linked
                     : stem == "cudnnshim" ? Linking::to_shim
                                           : Linking::bundled;
    client.imports = library->imported("cudnn");
  }
  if (client.level == 0 && reads_strings) find_in_strings(library, client);
  if (client.level == 0 && client.linking != Linking::statically) return std::nullopt;
  client.library = {file, library->name, library->needed};
  client.path = search_path_of(file, library, inherited);
  client.has_rpath = library->runpath.empty() && !(library->rpath.empty() && inherited.empty());
  return client;
}

}  // namespace

std::optional<Client> read_client(const os::Path& file, bool reads_strings) {
  try {
    LibraryFile library(file);
    return client_in(file, library, reads_strings, {});
  } catch (const BadFile&) {
    return std::nullopt;
  }
}

std::vector<Client> clients_behind(const os::Path& program) {
  // $ORIGIN of a program is where its links lead.
  std::deque<os::Path> pending{os::is_windows ? program : canonical(program)};
  LibraryFile top(pending.front());
  const std::vector<os::Place> inherited =
      own_places(top->runpath.empty() ? top->rpath : "", pending.front());
  std::set<std::string> seen;
  std::vector<Client> clients;
  for (; !pending.empty(); pending.pop_front()) {
    const os::Path& file = pending.front();
    try {
      LibraryFile library(file);
      if (auto client = client_in(file, library, seen.empty(), inherited))
        clients.push_back(*client);
      const os::SearchPath path = search_path_of(file, library, inherited);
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

std::optional<os::Path> cudnn_without_help(const Client& client) {
  if (auto found = find_on(client.path, client.cudnn_name)) return found;
  // In a wheel, the extension that loads the bundled libraries has the RPATH to their folder.
  const os::Path beside = client.library.file.parent_path() / client.cudnn_name;
  return client.linking == Linking::bundled && is_there(beside) ? std::optional(beside)
                                                                : std::nullopt;
}

bool is_shim_file(const os::Path& file) {
  try {
    return LibraryFile(file)->exported(shim_mark).has_value();
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace cudnnshim::cli
