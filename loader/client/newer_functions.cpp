#include "loader/client/newer_functions.h"

#include <set>

#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"
#include "loader/places/places.h"
#include "symbols/info.h"

namespace cudnnshim::loader {
namespace {

// Level 0 stands for all.
std::vector<std::string> unknown_among(std::vector<std::string> names, int level) {
  if (names.empty()) return names;
  std::set<std::string_view> known;
  for (const PlanRow& row : plan()) {
    if (level == 0 || (row.level == level && !row.is_extended))
      known.insert(all_signatures()[row.entry].name);
  }
  std::erase_if(names,
                [&](auto& name) { return known.contains(name) || name.starts_with("cudnnshim"); });
  return names;
}

std::vector<std::string> newer_functions_of(const os::Path& front) {
  const auto library = LibraryFile::try_open(front);
  if (!library || is_shim(*library) || level_of_front(front) != levels.back()) return {};
  return unknown_among((*library)->exports("cudnn"), 0);
}

}  // namespace

std::string NewerFunction::text() const {
  return to_text(file) + (use == Use::certain ? " needs " : " has ") + name +
         ", which this cudnnshim does not have";
}

NewerFunction newer_function_for(const os::Path& client, int level, const os::Path& front,
                                 bool has_script) try {
  using enum NewerFunction::Use;
  const auto library = LibraryFile::try_open(client);
  const auto is_its_cudnn = [&](const std::string& name) {
    const LibraryName needed(to_path(name));
    return needed.major == level && is_file_of_cudnn(to_path(name));
  };
  if (library && std::ranges::any_of((*library)->needed, is_its_cudnn)) {
    const std::vector<std::string> lacking = unknown_among((*library)->imports("cudnn"), level);
    if (!lacking.empty()) return {certain, client, lacking.front()};
  }
  const std::vector<std::string> newer = newer_functions_of(front);
  if (newer.empty()) return {};
  const std::string named =
      has_script || !library ? newer.front() : library->first_mentioned(newer);
  return {named.empty() ? none : possible, front, named};
} catch (const BadFile&) {
  return {};
}

NewerFunction newer_function_in(const os::Places& places) {
  for (const os::Place& place : places) {
    NewerFunction newer =
        newer_function_for({}, 0, file_in(place, front_name(levels.back())), true);
    if (newer.use != NewerFunction::Use::none) return newer;
  }
  return {};
}

}  // namespace cudnnshim::loader
