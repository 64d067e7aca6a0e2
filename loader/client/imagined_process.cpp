#include "loader/client/imagined_process.h"

#include <algorithm>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {
namespace {

// People link one major's name to another's file, which then lacks the versions of its symbols.
void reject_other_major(const std::string& asked, const std::string& own) {
  const int wanted = LibraryName(to_path(asked)).major;
  const int given = LibraryName(to_path(own)).major;
  if (is_nvidias(asked) && wanted != 0 && given != 0 && wanted != given) {
    throw BadFile("it is really " + own);
  }
}

}  // namespace

std::string name_key(const std::string& name) { return os::is_windows ? lower_case(name) : name; }

ImaginedProcess::ImaginedProcess(const Start& start) : start_(start), programs_path_(start.path) {
  std::erase_if(programs_path_,
                [](const os::Place& place) { return place.origin == os::Origin::client_folder; });
  if (os::is_windows && !start.program.empty()) {
    programs_path_.insert(programs_path_.begin(),
                          {start.program.parent_path(), os::Origin::program_folder});
  }
  Gap request{to_text(start.program), {}};
  if (const Module* program = map(start.program, programs_path_, request)) {
    programs_path_ = program->for_its_needs;
  }
  // A preload comes before what the program links.
  for (const os::Path& file : start.loaded_first) {
    request = {to_text(file), {}};
    map(file, programs_path_, request);
  }
  link_new_modules();
  load(start.entry);
}

const ImaginedProcess::Module* ImaginedProcess::load(const os::Path& file) {
  os::Places loaders = programs_path_;
  if (os::is_windows) {
    std::erase_if(loaders, [&](const os::Place& place) {
      return start_.dll_folders && (place.origin == os::Origin::library_path ||
                                    place.origin == os::Origin::working_folder);
    });
    for (const os::Path& folder : start_.dll_folders.value_or(std::vector<os::Path>{})) {
      loaders.push_back({folder, os::Origin::python_packages});
    }
    loaders.insert(loaders.begin(), {file.parent_path(), os::Origin::program_folder});
  }
  Gap request{to_text(file), {}};
  const Module* module = map(file, loaders, request);
  link_new_modules();
  return module;
}

const ImaginedProcess::Module* ImaginedProcess::open(const Names& names, const Module& asker,
                                                     bool is_optional) {
  Gap gap;
  for (const std::string& name : names) {
    Gap request{name, asker.file};
    if (const Module* module = resolve(asker, request)) {
      link_new_modules();
      return module;
    }
    // The one to tell of is a file that cannot serve, or else the usual name.
    const bool is_usual = !to_path(name).has_parent_path() &&
                          LibraryName(to_path(name)).version.find('.') == std::string::npos &&
                          LibraryName(to_path(gap.name)).version.find('.') != std::string::npos;
    if (gap.name.empty() || (gap.file.empty() && (is_usual || !request.file.empty())))
      gap = request;
  }
  if (!is_optional) gaps.push_back(std::move(gap));
  return nullptr;
}

const ImaginedProcess::Module* ImaginedProcess::loaded_as(const std::string& name) const {
  const auto known = by_name_.find(name_key(name));
  return known != by_name_.end() ? known->second : nullptr;
}

const ImaginedProcess::Module* ImaginedProcess::module_of(const os::Path& file) const {
  for (const Module& module : modules) {
    if (module.file == file) return &module;
  }
  const auto same = std::ranges::find_if(
      modules, [&](const Module& module) { return is_same(module.file, file); });
  return same != modules.end() ? &*same : nullptr;
}

const ImaginedProcess::Module* ImaginedProcess::resolve(const Module& asker, Gap& request) {
  const std::string& name = request.name;
  if (const Module* module = loaded_as(name)) return module;
  // What is opened inherits nothing of the opener's path. On Windows it has no use of it either.
  const os::Places& loaders = request.is_linked ? asker.for_its_needs : programs_path_;
  const os::Places& path = os::is_windows ? loaders : asker.path;

  if (const auto answer = start_.answers.find(name_key(name)); answer != start_.answers.end()) {
    const os::Path& file = answer->second;
    if (file.empty()) return nullptr;
    if (os::is_plain_file(file)) return map(file, loaders, request);
    return by_name_[name_key(name)] = &modules.emplace_back(Module{file, name, {}, {}, {}, false});
  }
  if (to_path(name).has_parent_path()) return map(from_start(to_path(name)), loaders, request);

  os::Places places;
  const auto add = [&](const std::vector<os::Path>& folders) {
    for (const os::Path& folder : folders) places.push_back({folder, os::Origin::python_packages});
  };
  if (os::is_windows || is_nvidias(name)) add(start_.first_folders);
  places.insert(places.end(), path.begin(), path.end());
  add(start_.last_folders);
  for (const os::Place& place : places) {
    const os::Path file = file_in(place, to_path(name));
    if (!is_offered(place, file)) continue;
    try {
      LibraryFile{file};
    } catch (const ForeignFile& problem) {
      request.file = file;
      request.reason = problem.what();
      continue;
    } catch (const BadFile&) {
      // The search ends at it all the same.
    }
    return map(file, loaders, request);
  }
  return nullptr;
}

const ImaginedProcess::Module* ImaginedProcess::map(const os::Path& file, const os::Places& loaders,
                                                    Gap& request) {
  if (!os::is_plain_file(file)) return nullptr;
  try {
    LibraryFile library(file);
    reject_other_major(request.name, library->name);
    const std::string name = os::is_windows ? to_text(file.filename()) : library->name;
    const Module* module = loaded_as(name);
    if (module == nullptr || !is_same(module->file, file)) {
      const auto known = std::ranges::find(modules, file, &Module::file);
      if (known != modules.end()) return &*known;
      os::Places path = search_path_of(file, library, loaders);
      Module& added = modules.emplace_back(
          Module{file, library->name, {}, path, library->runpath.empty() ? path : loaders});
      if (!is_of_windows(loaders, file) || is_nvidias(name)) added.needed = library->needed;
      module = &added;
    }
    if (!name.empty()) by_name_.try_emplace(name_key(name), module);
    by_name_.try_emplace(name_key(request.name), module);
    return module;
  } catch (const BadFile& problem) {
    request.file = file;
    request.reason = problem.what();
    return nullptr;
  }
}

// Breadth first, as glibc does: the first to ask for a name decides which file all get.
void ImaginedProcess::link_new_modules() {
  for (; linked_ < modules.size(); ++linked_) {
    const Module& module = modules[linked_];
    for (const std::string& name : module.needed) {
      Gap request{name, module.file, true};
      if (!is_virtual(name) && resolve(module, request) == nullptr) gaps.push_back(request);
    }
  }
}

}  // namespace cudnnshim::loader
