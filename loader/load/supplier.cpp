#include "loader/load/supplier.h"

#include <algorithm>

#include "loader/choose/ranking.h"
#include "loader/client/imagined_process.h"
#include "loader/client/mentions.h"
#include "loader/find/search.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {
namespace {

using Answer = std::optional<os::Path>;

std::vector<os::Path> named_cudnns() { return paths_in_variable("CUDNNSHIM_PATH"); }

// The asker's, or else one that is in use: a framework's Python code asks through ctypes.
std::optional<Framework> framework_behind(const Supplier& process, const os::Path& asker) {
  std::vector<os::Path> files{asker};
  for (const os::LoadedLibrary& library : process.loaded) files.push_back(library.file);
  std::map<os::Path, std::vector<Framework>> by_folder;
  for (const os::Path& each : files) {
    const os::Path file = each.lexically_normal();
    const auto [known, is_new] = by_folder.try_emplace(package_folder_of(file));
    if (is_new && !known->first.empty()) known->second = frameworks_in(known->first);
    for (const Framework& framework : known->second) {
      if (framework.owns(file)) return framework;
    }
  }
  return std::nullopt;
}

Answer find_companion(const std::string& name, const os::Path& asker, const Host& host) {
  if (Answer file = Companions(host.system_path, host.order).locate(name, asker)) return file;
  // Those that came with a cuDNN, which a program outside Python has no other way to.
  os::Places places;
  for (const os::Path& entry : named_cudnns()) {
    std::ranges::copy(named_places(entry, os::Origin::shim_path), std::back_inserter(places));
  }
  std::ranges::copy_if(host.order.places, std::back_inserter(places),
                       [](auto& place) { return place.origin == os::Origin::shim_packages; });
  for (const os::Place& place : places) {
    if (Answer file = Companions::locate_beside(name, place.path)) return file;
  }
  return std::nullopt;
}

Answer answer_bare_companion(const Supplier& process, const Request& request, const Host& host) {
  const std::string stem = LibraryName(to_path(request.name)).stem;
  const CudaLibrary* library = cuda_library(request.name);
  const auto framework = framework_behind(process, request.asker);
  const int built_for = framework ? leading_number(framework->cuda) : 0;
  const int cuda = built_for != 0 ? built_for : host.cuda_major;
  const bool is_known = library != nullptr && cuda != 0;
  const std::string name = is_known ? library->name_in(cuda) : request.name;
  for (const os::LoadedLibrary& each : process.loaded) {
    if (is_known ? each.name == name : LibraryName(to_path(each.name)).stem == stem) {
      return each.file;
    }
  }
  return name.empty() ? std::nullopt : find_companion(name, request.asker, host);
}

// A program that tries one CUDA's name after another's must go on to the one that it has.
bool would_go_on_to_its_own(const Supplier& process, const Request& request,
                            const os::Path& found) {
  const CudaLibrary* library = cuda_library(request.name);
  if (request.is_linked || library == nullptr) return false;
  std::vector<std::string> others;
  for (int cuda = CudaLibrary::first_cuda;
       cuda - CudaLibrary::first_cuda < std::ssize(library->majors); ++cuda) {
    const std::string name = library->name_in(cuda);
    if (name.empty() || name_key(name) == name_key(request.name)) continue;
    if (process.has_loaded(name) || process.systems_answer({name, request.asker, request.path})) {
      others.push_back(name);
    }
  }
  const auto asker = others.empty() ? nullptr : LibraryFile::try_open(request.asker);
  if (!asker) return false;
  const std::set<std::string> tried = mentions_in(*asker).libraries;
  if (std::ranges::any_of(others, [&](auto& name) { return tried.contains(name); })) return true;
  // Where its file does not tell, only its own Python's wheels are as much its own.
  return !tried.contains(request.name) &&
         std::ranges::none_of(process.python.package_folders,
                              [&](auto& packages) { return is_inside(found, packages); });
}

Answer answer_companion(const Supplier& process, const Request& request) {
  if (process.systems_answer(request) || os::is_in_dll_folders(request.name)) return std::nullopt;
  const Host host = process.host_of(request);
  const bool is_bare = !os::is_windows && LibraryName(to_path(request.name)).version.empty();
  Answer file = is_bare ? answer_bare_companion(process, request, host)
                        : find_companion(request.name, request.asker, host);
  if (file && would_go_on_to_its_own(process, request, *file)) file.reset();
  return file;
}

Answer real_part_in(const os::Path& folder, const std::string& name) {
  const os::Path file = folder / to_path(name);
  return LibraryFile::try_open(file) && !is_shim_file(file) ? Answer(file) : std::nullopt;
}

Answer answer_part(const Supplier& process, const Request& request) {
  const LibraryName wanted(to_path(request.name));
  const int level = wanted.major;
  if (is_one_file(level) || wanted.version != std::to_string(level)) return std::nullopt;
  const bool is_served = process.levels.contains(level);
  // One installation's files stay together.
  if (is_file_of_cudnn(request.asker)) {
    const bool is_ours_to_say =
        (is_served && request.is_linked) || !process.systems_answer(request);
    return is_ours_to_say ? real_part_in(request.asker.parent_path(), request.name) : std::nullopt;
  }
  if (!is_served) return std::nullopt;

  const os::Path alias = alias_of(process.root, level, name_key(request.name));
  Answer as_alias = is_there(alias) ? Answer(alias) : std::nullopt;
  for (const os::LoadedLibrary& library : process.loaded) {
    const LibraryName other(library.file);
    if (other.major != level || other.part().empty()) continue;
    if (is_shim_file(library.file)) return as_alias;
    if (Answer file = real_part_in(library.file.parent_path(), request.name)) return file;
  }
  const Host host = process.host_of(request);
  std::vector<Installation> found = find_installations(level, named_cudnns(), host).installations;
  if (found.empty()) return process.systems_answer(request) ? std::nullopt : as_alias;
  const Needs needs{level, host.cuda_major, host.accepted,
                    found.size() > 1 ? query_gpus() : Gpus{}};
  const Installation best = ranked(std::move(found), needs).front().installation;
  // Real parts find each other by name, so an alias would capture the calls between them.
  const os::Path real = best.file_of(wanted.part());
  return best.major == level && LibraryFile::try_open(real) ? real : as_alias;
}

}  // namespace

std::optional<os::Path> real_cudnn_for(const Request& request) {
  for (const os::Place& place : request.path) {
    os::Path file = file_in(place, to_path(request.name));
    if (is_offered(place, file) && LibraryFile::try_open(file) && !is_shim_file(file)) return file;
  }
  return std::nullopt;
}

std::optional<os::Path> Supplier::answer(const Request& request) const {
  if (request.name == bare_cudnn_name) {
    const int level = level_of_bare_name(request);
    return level != 0 ? Answer(alias_of(root, level, request.name)) : std::nullopt;
  }
  if (!LibraryName(to_path(request.name)).part().empty()) return answer_part(*this, request);
  return is_clients_companion(request.name) ? answer_companion(*this, request) : std::nullopt;
}

std::optional<os::Path> Supplier::systems_answer(const Request& request) const {
  const bool ignores_path = os::is_windows && !python.prefixes.empty();
  for (const os::Place& place : request.path) {
    os::Path file = file_in(place, to_path(request.name));
    const bool is_of_path =
        place.origin == os::Origin::library_path || place.origin == os::Origin::working_folder;
    if ((is_of_path && ignores_path) || !is_offered(place, file)) continue;
    try {
      const LibraryFile whole(file);
      return file;
    } catch (const ForeignFile&) {
      continue;
    } catch (const BadFile&) {
      break;
    }
  }
  return std::nullopt;
}

int Supplier::level_of_bare_name(const Request& request) const {
  if (levels.size() == 1) return *levels.begin();
  const auto framework = framework_behind(*this, request.asker);
  int level = framework ? leading_number(framework->cudnn) : 0;
  if (const auto real = level == 0 ? real_cudnn_for(request) : std::nullopt) {
    level = level_of_front(to_path(LibraryFile(*real)->name));
  } else if (level == 0) {
    // Nothing tells, so the newest that is there.
    const Search search =
        find_installations(cudnnshim::levels.front(), named_cudnns(), host_of(request));
    for (const Installation& each : search.installations) level = std::max(level, each.major);
  }
  return levels.contains(level) ? level : 0;
}

Host Supplier::host_of(const Request& request) const {
  os::LoadedLibrary client{request.asker, {}, {}};
  if (const auto library = LibraryFile::try_open(request.asker)) client.needed = (*library)->needed;
  Remembered with_zlib;
  if (os::is_windows) with_zlib.folders = {drop_in(root, cudnnshim::levels.back()).parent_path()};
  Host host(client, request.path, python, with_zlib);
  for (const os::LoadedLibrary& library : loaded) {
    if (host.cuda_major == 0) host.cuda_major = cuda_major_in(library.name);
    // The search would ask the copy in memory, which may be another process's.
    if (!is_file_of_cudnn(library.file) || !is_shim_file(library.file)) {
      host.loaded.push_back(library);
    }
  }
  return host;
}

bool Supplier::has_loaded(const std::string& name) const {
  return std::ranges::count(loaded, name_key(name), &os::LoadedLibrary::name) != 0;
}

}  // namespace cudnnshim::loader
