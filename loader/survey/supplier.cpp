#include "loader/survey/supplier.h"

#include <map>
#include <utility>

#include "loader/client/mentions.h"
#include "loader/find/own.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"
#include "loader/survey/cuda_ties.h"

namespace cudnnshim::loader {
namespace {

std::vector<os::Path> named_cudnns() { return paths_in_variable("CUDNNSHIM_PATH"); }

Host host_of(const Supplier& process, const Lookup& request) {
  if (process.host != nullptr) return *process.host;
  os::LoadedLibrary client{request.asker, {}, {}};
  if (const auto library = LibraryFile::try_open(request.asker)) client.needed = (*library)->needed;
  Remembered with_zlib;
  if (os::lacks_zlib) with_zlib.folders = {drop_in(process.root, levels.back()).parent_path()};
  // The search would ask the copy in memory, which may be another process's.
  std::vector<os::LoadedLibrary> loaded = process.loaded;
  std::erase_if(loaded,
                [](auto& each) { return is_file_of_cudnn(each.file) && is_shim_file(each.file); });
  return {client, *request.path, process.python, with_zlib, loaded};
}

Situation with_installations(Situation::Kind kind, const Supplier& process, const Lookup& request,
                             int level, const Host& host) {
  if (process.cudnn != nullptr) return {kind, request, {level, 0, {}, {}}, false, {*process.cudnn}};
  Survey survey(level, named_cudnns(), host, process.gpus, request.is_found());
  if (survey.search.installations.size() == 1 && !request.is_found() && process.gpus == nullptr)
    survey.needs.gpus = query_gpus();
  return {kind, request, survey.needs, false, std::move(survey.search.installations)};
}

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

// A program that tries one major's name after another's must go on to the one that it has. Where
// its file does not tell whether it would, `otherwise` does.
bool has_fallback(const Supplier& process, const Lookup& request, Names others, bool otherwise) {
  if (request.is_linked || request.is_found() || process.policy.purpose != Policy::Purpose::run)
    return false;
  const WithoutShim files;
  std::erase_if(others, [&](const std::string& name) {
    const bool is_loaded =
        std::ranges::count(process.loaded, name_key(name), &os::LoadedLibrary::name) != 0;
    return name.empty() || name_key(name) == name_key(request.name) ||
           !(is_loaded || find_on(*request.path, name, files));
  });
  const auto asker = others.empty() ? nullptr : LibraryFile::try_open(request.asker);
  if (!asker) return false;
  const std::set<std::string> tried = mentions_in(*asker).libraries;
  return std::ranges::any_of(others, [&](auto& name) { return tried.contains(name); }) ||
         (otherwise && !tried.contains(request.name));
}

std::optional<os::Path> find_companion(const Supplier& process, const std::string& name,
                                       const Lookup& request, const Host& host) {
  std::vector<os::Path> beside{request.asker.parent_path()};
  // Those that came with a cuDNN, which a program outside Python has no other way to.
  for (const os::Path& entry : named_cudnns()) {
    for (const os::Place& place : named_places(entry, os::Origin::shim_path))
      beside.push_back(place.path);
  }
  std::optional<os::Path> file = name != request.name ? find_on(*request.path, name) : std::nullopt;
  if (!file) file = Companions::locate_beside(name, beside.front());
  if (!file) {
    file = host.companions.locate_elsewhere(
        name, [&](const os::Path& each) { return goes_with(each, request.asker, process.python); });
  }
  // Where no other can be fetched, the function that is lacking may never be called.
  if (!file && (process.policy.purpose != Policy::Purpose::repair || request.is_optional ||
                !Package::with(name, host.cuda_major, {})))
    file = host.companions.locate_elsewhere(name);
  for (const os::Path& folder : beside) {
    if (!file) file = Companions::locate_beside(name, folder);
  }
  return file || !process.in_target ? file : process.in_target(name);
}

Situation companion_situation(const Supplier& process, const Lookup& request) {
  Situation s{Situation::Kind::companion, request};
  if (request.is_found()) return s;
  const Host host = host_of(process, request);
  const CudaLibrary* library = cuda_library(request.name);
  s.needs = {0, host.cuda_major, {}, process.gpus != nullptr ? *process.gpus : Gpus{}};
  std::string name = request.name;
  if (const LibraryName asked(to_path(name)); asked.is_bare()) {
    const auto framework = framework_behind(process, request.asker);
    if (framework && leading_number(framework->cuda) != 0)
      s.needs.cuda_major = leading_number(framework->cuda);
    if (library != nullptr && !library->name_in(s.needs.cuda_major).empty())
      name = library->name_in(s.needs.cuda_major);
    for (const os::LoadedLibrary& each : process.loaded) {
      if (name != request.name ? each.name == name
                               : LibraryName(to_path(each.name)).stem == asked.stem)
        s.nearby = each.file;
    }
  }
  if (!s.nearby) s.nearby = find_companion(process, name, request, host);
  if (s.nearby && library != nullptr) {
    const bool is_of_its_python =
        std::ranges::any_of(process.python.package_folders,
                            [&](auto& packages) { return is_inside(*s.nearby, packages); });
    s.has_fallback = has_fallback(
        process, request, {library->name_in(11), library->name_in(12), library->name_in(13)},
        !is_of_its_python);
  }
  return s;
}

Situation part_situation(const Supplier& process, const Lookup& request, int level) {
  const auto real_part_in = [&](const os::Path& folder) {
    const os::Path file = folder / to_path(request.name);
    return LibraryFile::try_open(file) && !is_shim_file(file) ? std::optional(file) : std::nullopt;
  };
  Situation s{Situation::Kind::part, request, {level, 0, {}, {}}};
  s.is_served = process.levels.contains(level);
  s.is_asked_by_cudnn = is_file_of_cudnn(request.asker);
  if (s.is_asked_by_cudnn) {
    const bool is_chosen = process.cudnn != nullptr && is_same(request.asker, process.cudnn->base);
    s.nearby = real_part_in(
        is_chosen ? process.cudnn->file_of(LibraryName(to_path(request.name)).part()).parent_path()
                  : request.asker.parent_path());
  }
  if (s.is_asked_by_cudnn || !s.is_served) return s;
  for (const os::LoadedLibrary& library : process.loaded) {
    const LibraryName other(with_major(library.file));
    if (other.major != level || other.part().empty()) continue;
    s.has_alias_loaded = is_shim_file(library.file);
    s.nearby = real_part_in(library.file.parent_path());
    if (s.has_alias_loaded || s.nearby) return s;
  }
  return with_installations(s.kind, process, request, level, host_of(process, request));
}

// What is put into another folder no longer finds what lay beside it.
bool must_move_along(const Lookup& request, const Process& process, const Files& files) {
  const auto is_asker = [&](auto& given) { return given.second == request.asker; };
  // A run may have shown it only because another library asked for it later.
  const bool is_by_its_place = is_shipped(request.rule) || request.rule == os::Origin::watched;
  return request.is_found() && is_by_its_place && is_nvidias(request.name) &&
         std::ranges::any_of(process.given, is_asker) && !files.facts_of(request.asker).is_shim;
}

}  // namespace

Supply Supplier::supply_cudnn(const Lookup& request, int level, const os::Path& real) const {
  Host host = host_of(*this, request);
  if (!real.empty()) host.loaded.push_back({real, front_name(level), {}});
  Situation s = with_installations(Situation::Kind::cudnn, *this, request, level, host);
  Names others;
  for (const int other : cudnnshim::levels) others.push_back(front_name(other));
  s.has_fallback = !policy.is_level_named && has_fallback(*this, request, others, false);
  s.newer = newer_function_for(request.asker, level, real, python.is_known());
  return decide(s, policy);
}

Supply Supplier::supply_for(const Lookup& request) const {
  const LibraryName name(to_path(request.name));
  Supply supply{Supply::Kind::keep, request};
  if (to_path(request.name).has_parent_path()) return supply;
  if (request.name == bare_cudnn_name) {
    const int level = level_of_bare_name(request);
    if (level != 0) supply = supply_cudnn(request, level, request.is_found() ? request.file : "");
  } else if (!name.part().empty() && !is_one_file(name.major) &&
             name.version == std::to_string(name.major)) {
    supply = decide(part_situation(*this, request, name.major), policy);
  } else if (is_clients_companion(request.name)) {
    supply = decide(companion_situation(*this, request), policy);
  }
  if (auto& package = supply.package; package && package->library != nullptr)
    package->pinned = release_beside_wheels(*package->library, package->cuda_major, python);
  if (supply.kind == Supply::Kind::shim)
    supply.file = alias_of(root, supply.level, name_key(request.name));
  return supply;
}

std::vector<Supply> Supplier::supplies_for(Process& process, const Files& files) const {
  const bool moves = policy.purpose != Policy::Purpose::run;
  std::vector<Supply> supplies;
  std::set<std::string> decided;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    const Resolution resolution = resolve(process, files);
    for (const Lookup& asked : resolution.lookups) {
      if (asked.rule == os::Origin::loaded || asked.rule == os::Origin::supplied ||
          !decided.insert(name_key(asked.name)).second) {
        continue;
      }
      Lookup request = asked;
      if (is_in_private_folder(to_path(asked.name)))
        request.name = to_text(to_path(asked.name).filename());
      Supply supply = supply_for(request);
      for (const std::string& other : asked.tried) {
        if (supply.gives() || other == asked.name) continue;
        request.name = other;
        if (Supply better = supply_for(request); better.gives()) supply = std::move(better);
      }
      if (moves && !supply.gives() && must_move_along(asked, process, files))
        supply = {Supply::Kind::file, asked, 0, asked.file};
      if (supply.kind != Supply::Kind::keep) supplies.push_back(supply);
      if (!supply.gives()) continue;
      process.given[name_key(asked.tried.empty() ? asked.name : supply.request.name)] = supply.file;
      add_requests_of(supply.file, moves ? cudnn : nullptr, process);
      has_changed = true;
      break;
    }
  }
  return supplies;
}

int Supplier::level_of_bare_name(const Lookup& request) const {
  if (levels.size() <= 1) return levels.empty() ? 0 : *levels.begin();
  const auto framework = framework_behind(*this, request.asker);
  int level = framework ? leading_number(framework->cudnn) : 0;
  // Other code in a framework's process was not built for that framework's cuDNN.
  const bool is_frameworks = level != 0 && framework->owns(request.asker.lexically_normal());
  const WithoutShim files;
  if (const auto real =
          is_frameworks ? std::nullopt : find_on(*request.path, request.name, files)) {
    level = level_of_front(to_path(files.facts_of(*real).headers.name));
  } else if (level == 0) {
    // Nothing tells, so the newest that is there.
    const Search search = find_installations(cudnnshim::levels.front(), named_cudnns(),
                                             host_of(*this, request), Extent::listed);
    for (const Installation& each : search.installations) level = std::max(level, each.major);
  }
  return levels.contains(level) ? level : 0;
}

void add_requests_of(const os::Path& file, const Installation* cudnn, Process& process) {
  for (const os::Path& builtins : builtins_of(file)) {
    const std::string own = LibraryFile(builtins)->name;
    process.requests.push_back({{own.empty() ? to_text(builtins.filename()) : own}, file, true});
  }
  if (cudnn == nullptr || !is_file_of_cudnn(file) || is_shim_file(file)) return;
  // Its calls may go straight to those files, and then no shim finds the rest for them.
  for (const std::string_view part : all_parts(cudnn->major, cudnn->version)) {
    process.requests.push_back({{part_name(part, cudnn->major)}, file, true});
  }
  for (const std::string& name : companions_of(*cudnn))
    process.requests.push_back({{name}, file, true});
}

}  // namespace cudnnshim::loader
