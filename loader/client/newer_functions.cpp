#include "loader/client/newer_functions.h"

#include <set>

#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"
#include "symbols/info.h"

namespace cudnnshim::loader {

std::string NewerFunctions::text() const {
  return to_text(front) + " has " + names.front() + ", which this cudnnshim does not have";
}

std::optional<NewerFunctions> newer_functions_in(const os::Places& places) {
  std::set<std::string_view> known;
  for (const Signature& function : all_signatures()) known.insert(function.name);
  for (const os::Place& place : places) {
    const os::Path front = file_in(place, front_name(levels.back()));
    const auto library = LibraryFile::try_open(front);
    try {
      if (!library || is_shim(*library)) continue;
      std::vector<std::string> names = (*library)->exports("cudnn");
      std::erase_if(names, [&](const std::string& name) { return known.contains(name); });
      if (!names.empty()) return NewerFunctions{front, names};
    } catch (const BadFile&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace cudnnshim::loader
