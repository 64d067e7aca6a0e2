#include "loader/resolve/resolve.h"

#include <algorithm>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

SharedPlaces shared(os::Places places) { return std::make_shared<os::Places>(std::move(places)); }

void add_folders(os::Places& places, const std::vector<os::Path>& folders, os::Origin origin) {
  for (const os::Path& folder : folders) places.push_back({folder, origin});
}

// Of the names that all fail, the one to tell of has a file that cannot serve, or is the usual one.
bool tells_more(const Lookup& next, const Lookup& earlier) {
  const auto is_usual = [](const Lookup& each) {
    const os::Path name = to_path(each.name);
    return !name.has_parent_path() && LibraryName(name).version.find('.') == std::string::npos;
  };
  return earlier.file.empty() && (!next.file.empty() || (is_usual(next) && !is_usual(earlier)));
}

}  // namespace

bool is_virtual(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.starts_with("api-ms-") || lower.starts_with("ext-ms-");
}

bool is_in_packaged_app(const os::Path& file) {
  return std::ranges::any_of(file.parent_path(), [](const os::Path& step) {
    return lower_case(to_text(step)) == "windowsapps";
  });
}

os::Path frozen_folder_in(const os::Path& folder, const Files& files) {
  if (files.format != os::Format::pe || folder.empty()) return {};
  for (const os::Path& each : {folder / "_internal", folder}) {
    if (files.facts_of(each / "base_library.zip").defect != Defect::absent) return each;
  }
  return {};
}

Resolution::Resolution(Process process, const Files& files)
    : process_(std::move(process)), files_(files) {
  // A program's $ORIGIN is where its links lead. A library's is where it was found.
  const os::Path program = is_windows_loader() ? process_.program : files.real(process_.program);
  os::Places path = process_.path;
  std::erase_if(path, [](auto& place) { return place.origin == os::Origin::client_folder; });
  for (os::Place& place : path) {
    const std::string text = to_text(place.path);
    if (!is_windows_loader() && text.find('$') != std::string::npos)
      place.path = expanded(text, program, files);
  }
  if (is_windows_loader()) follow_windows_program(path);
  programs_path_ = shared(std::move(path));
  for (const os::LoadedLibrary& library : process_.loaded) {
    by_name_.try_emplace(key_of(library.name), &modules.emplace_back(Module{library.file}));
  }
  if (const Module* module = map(program, programs_path_)) programs_path_ = module->for_its_needs;
  for (const os::Path& file : process_.preloads) map(file, programs_path_);
  link_new_modules();
  for (const os::Path& file : process_.entries) {
    map(file, path_for_entry(file));
    link_new_modules();
  }
  for (const Request& request : process_.requests) open(request);
}

void Resolution::follow_windows_program(os::Places& path) {
  const os::Path& program = process_.program;
  const auto drop = [&](os::Origin origin) {
    std::erase_if(path, [&](const os::Place& place) { return place.origin == origin; });
  };
  os::Places first;
  if (!program.empty()) first.push_back({program.parent_path(), os::Origin::program_folder});
  // PyInstaller's program gives this folder to SetDllDirectory.
  if (const os::Path own = frozen_folder_in(program.parent_path(), files_); !own.empty()) {
    first.push_back({own, os::Origin::dll_folder});
    drop(os::Origin::working_folder);
    if (!process_.entries.empty() && key_of(to_text(process_.entries.back())).ends_with(".pyd"))
      process_.dll_folders = {own};
  }
  if (is_in_packaged_app(process_.loaded.empty() ? program : process_.loaded.front().file)) {
    drop(os::Origin::working_folder);
    drop(os::Origin::library_path);
    if (process_.dll_folders) add_folders(first, *process_.dll_folders, os::Origin::dll_folder);
  }
  path.insert(path.begin(), first.begin(), first.end());
}

std::string Resolution::key_of(const std::string& name) const {
  return is_windows_loader() ? lower_case(name) : name;
}

// How a program opens a DLL is not known, so it is taken to have that one's folder searched too.
SharedPlaces Resolution::path_for_entry(const os::Path& file) const {
  if (!is_windows_loader()) return programs_path_;
  os::Places path{{file.parent_path(), os::Origin::program_folder}};
  for (const os::Place& place : *programs_path_) {
    const bool is_systems = place.origin == os::Origin::system_folder;
    if (process_.dll_folders && is_systems)
      add_folders(path, *process_.dll_folders, os::Origin::dll_folder);
    if (!process_.dll_folders || is_systems || place.origin == os::Origin::program_folder)
      path.push_back(place);
  }
  return shared(std::move(path));
}

const Module* Resolution::open(const Request& request) {
  const Module* known = module_of(request.asker);
  const Module stranger{request.asker, nullptr, programs_path_, programs_path_};
  const Module& asker = known != nullptr && known->path ? *known : stranger;
  std::optional<Lookup> told;
  for (const std::string& name : request.names) {
    Lookup lookup{name, asker.file, false, request.is_optional};
    if (const Module* module = answer(lookup, asker)) {
      lookups.push_back(std::move(lookup));
      link_new_modules();
      return module;
    }
    if (!told || tells_more(lookup, *told)) told = std::move(lookup);
  }
  if (told) lookups.emplace_back(std::move(*told)).tried = request.names;
  return nullptr;
}

const Module* Resolution::loaded_as(const std::string& name) const {
  const auto known = by_name_.find(key_of(name));
  return known != by_name_.end() ? known->second : nullptr;
}

const Module* Resolution::module_of(const os::Path& file) const {
  const FileFacts& facts = files_.facts_of(file);
  const auto same = std::ranges::find_if(modules, [&](const Module& each) {
    const bool are_read = each.facts != nullptr && facts.defect == Defect::none;
    return are_read ? each.facts->identity == facts.identity : each.file.native() == file.native();
  });
  return same != modules.end() ? &*same : nullptr;
}

Lookup Resolution::at_file(const std::string& name, const os::Path& file, os::Origin rule) const {
  const FileFacts& facts = files_.facts_of(file);
  const os::Path met = facts.defect != Defect::absent ? file : os::Path();
  return {.name = name, .file = met, .rule = rule, .defect = facts.defect, .reason = facts.reason};
}

Lookup Resolution::search(const std::string& name, const Module& asker,
                          const os::Places& path) const {
  if (const auto given = process_.given.find(key_of(name)); given != process_.given.end())
    return at_file(name, given->second, os::Origin::supplied);
  Lookup own = predict(name, asker, path);
  if (!process_.seen || !process_.seen->contains(key_of(name))) return own;
  // The search by itself tells the rule and the reason, unless the program has gone its own way.
  const os::Path& file = process_.seen->at(key_of(name));
  if (file.empty()) return own.is_found() ? Lookup{name} : own;
  if (own.file == file || (own.is_found() && files_.real(own.file) == files_.real(file)))
    return own;
  own = at_file(name, file, os::Origin::watched);
  if (own.defect != Defect::absent) return own;
  return {.name = name, .file = file, .rule = os::Origin::watched, .defect = Defect::none};
}

Lookup Resolution::predict(const std::string& name, const Module& asker,
                           const os::Places& path) const {
  if (to_path(name).has_parent_path()) {
    return at_file(name, is_windows_loader() ? to_path(name) : expanded(name, asker.file, files_),
                   os::Origin::by_path);
  }
  if (process_.first_folders.empty() && process_.last_folders.empty())
    return look_up(name, path, files_);
  os::Places places;
  if (is_windows_loader() || is_nvidias(name))
    add_folders(places, process_.first_folders, os::Origin::preloading);
  places.insert(places.end(), path.begin(), path.end());
  add_folders(places, process_.last_folders, os::Origin::framework);
  return look_up(name, places, files_);
}

const Module* Resolution::answer(Lookup& lookup, const Module& asker) {
  // What is opened inherits nothing of the opener's path. On Windows it has no use of it either.
  const SharedPlaces& loaders = lookup.is_linked ? asker.for_its_needs : programs_path_;
  lookup.path = is_windows_loader() ? loaders : asker.path;
  const Module* module = loaded_as(lookup.name);
  const Lookup met = module != nullptr ? Lookup{.name = {},
                                                .file = module->file,
                                                .rule = os::Origin::loaded,
                                                .defect = Defect::none}
                                       : search(lookup.name, asker, *lookup.path);
  std::tie(lookup.file, lookup.rule, lookup.defect, lookup.reason) =
      std::tie(met.file, met.rule, met.defect, met.reason);
  if (!lookup.is_found()) return nullptr;
  if (module == nullptr) module = map(lookup.file, loaders);
  // A watched run has removed it since.
  if (module == nullptr) module = &modules.emplace_back(Module{lookup.file});
  if (lookup.is_linked) check_versions(asker, *module, lookup);
  by_name_.try_emplace(key_of(lookup.name), module);
  return module;
}

// This is what fails when one major's name is a link to another's file.
void Resolution::check_versions(const Module& asker, const Module& library, Lookup& lookup) const {
  if (library.facts == nullptr || library.facts->versions.defined.empty()) return;
  for (const auto& [name, version] : asker.facts->versions.needed) {
    if (name != lookup.name || std::ranges::count(library.facts->versions.defined, version) != 0)
      continue;
    const std::string& own = library.facts->headers.name;
    lookup.defect = Defect::other_version;
    lookup.reason =
        own != name && !own.empty() ? "it is really " + own : "it has no version " + version;
  }
}

const Module* Resolution::map(const os::Path& file, const SharedPlaces& loaders) {
  const FileFacts& facts = files_.facts_of(file);
  if (facts.defect != Defect::none) return nullptr;
  if (const Module* known = module_of(file)) return known;
  const Headers& headers = facts.headers;
  const bool has_own_path = !headers.rpath.empty() || !headers.runpath.empty();
  const SharedPlaces path = has_own_path ? shared(search_path_of(file, *loaders, files_)) : loaders;
  const std::string name = is_windows_loader() ? to_text(file.filename()) : headers.name;
  const bool is_the_systems =
      is_windows_loader() && !is_nvidias(name) && std::ranges::any_of(*loaders, [&](auto& place) {
        return place.origin == os::Origin::system_folder &&
               key_of(to_text(place.path)) == key_of(to_text(file.parent_path()));
      });
  const Module& module = modules.emplace_back(
      Module{file, &facts, path, headers.runpath.empty() ? path : loaders, is_the_systems});
  if (!name.empty()) by_name_.try_emplace(key_of(name), &module);
  return &module;
}

// Breadth first, as glibc does: the first to ask for a name decides which file all get.
void Resolution::link_new_modules() {
  for (; linked_ < modules.size(); ++linked_) {
    const Module& module = modules[linked_];
    if (module.facts == nullptr || module.is_the_systems) continue;
    for (const std::string& name : module.facts->headers.needed) {
      if (is_virtual(name)) continue;
      Lookup lookup{name, module.file, true};
      answer(lookup, module);
      lookups.push_back(std::move(lookup));
    }
  }
}

}  // namespace cudnnshim::loader
