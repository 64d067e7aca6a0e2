#include "loader/resolve/search_path.h"

#include <algorithm>
#include <set>

#include "loader/os/folders.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

os::Places own_places(const std::string& list, os::Origin origin, const os::Path& file,
                      const Files& files) {
  os::Places places;
  std::set<std::string> seen;
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const size_t end = std::min(list.find(':', start), list.size());
    const std::string entry = list.substr(start, end - start);
    if (seen.insert(entry).second) places.push_back({expanded(entry, file, files), origin});
    start = end + 1;
  }
  return places;
}

std::vector<os::Path> files_offered(const os::Place& place, const std::string& name,
                                    const Files& files) {
  if (place.origin == os::Origin::loader_cache) return files.cached(name);
  std::vector<os::Path> offered;
  if (!files.subfolders.empty() && files.is_folder(place.path)) {
    for (const os::Path& below : files.subfolders) {
      if (files.is_folder(place.path / *below.begin()))
        offered.push_back(place.path / below / name);
    }
  }
  offered.push_back(place.path / to_path(name));
  return offered;
}

}  // namespace

os::Path expanded(const std::string& text, const os::Path& file, const Files& files) {
  std::string whole;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool has_braces = text.compare(at, 2, "${") == 0;
    const size_t start = at + (has_braces ? 2 : 1);
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    size_t end = start;
    while (text[at] == '$' && end < text.size() && is_letter(text[end])) ++end;
    const std::string name = text.substr(start, end - start);
    if (name != "ORIGIN" && name != "LIB" && name != "PLATFORM") {
      whole += text[at];
      continue;
    }
    whole += name == "ORIGIN" ? to_text(file.parent_path()) : files.token(name);
    at = has_braces ? end : end - 1;
  }
  const os::Path path = from_start(to_path(whole));
  if (std::ranges::count(path, os::Path("..")) == 0) return path.lexically_normal();
  // Behind a link, ".." is another folder than it seems.
  return files.is_folder(path) ? files.real(path) : path;
}

os::Places search_path_of(const os::Path& file, os::Places loaders, const Files& files) {
  using enum os::Origin;
  for (os::Place& place : loaders) {
    if (place.origin == client_folder) place.path = file.parent_path();
  }
  const Headers& headers = files.facts_of(file).headers;
  auto where = loaders.begin();
  if (!headers.runpath.empty()) {
    std::erase_if(loaders,
                  [](auto& place) { return place.origin == rpath || place.origin == own_path; });
    where = std::ranges::find_if(loaders, [](const os::Place& place) {
      return place.origin == loader_cache || place.origin == system_folder;
    });
  }
  const os::Places own = headers.runpath.empty()
                             ? own_places(headers.rpath, rpath, file, files)
                             : own_places(headers.runpath, runpath, file, files);
  loaders.insert(where, own.begin(), own.end());
  return loaders;
}

Lookup look_up(const std::string& name, const os::Places& path, const Files& files) {
  Lookup passed{name};
  for (const os::Place& place : path) {
    for (os::Path& file : files_offered(place, name, files)) {
      const FileFacts& facts = files.facts_of(file);
      if (facts.defect == Defect::absent) continue;
      Lookup met{.name = name,
                 .file = std::move(file),
                 .rule = place.origin,
                 .defect = facts.defect,
                 .reason = facts.reason};
      if (met.ends_at_file()) return met;
      if (passed.file.empty()) passed = std::move(met);
    }
  }
  return passed;
}

std::optional<os::Path> find_on(const os::Places& path, const std::string& name,
                                const Files& files) {
  Lookup lookup = look_up(name, path, files);
  return lookup.is_found() ? std::optional(std::move(lookup.file)) : std::nullopt;
}

os::Places path_of_any_program() {
  return os::search_path_from(os::environment(os::search_variable).value_or(""),
                              os::starting_folder());
}

}  // namespace cudnnshim::loader
