#include "loader/load/foresight.h"

#include <algorithm>
#include <deque>

#include "loader/client/imagined_process.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {

bool Foresight::is_settled(const std::string& name) const {
  return is_virtual(name) || process_.has_loaded(name) || resolved_.contains(name_key(name));
}

os::Places Foresight::path_of(const os::Path& file, LibraryFile& library) const {
  return search_path_of(file, library, path_);
}

// Breadth first, as the system does: the first to ask for a name decides which file all get.
void Foresight::add_file(const os::Path& file, bool reads_strings) {
  os::Places around = path_;
  if (os::is_windows)
    around.insert(around.begin(), {file.parent_path(), os::Origin::program_folder});
  std::vector<std::pair<Names, Request>> in_doubt;
  for (std::deque pending{std::pair(file, around)}; !pending.empty(); pending.pop_front()) {
    const auto& [asker, loaders] = pending.front();
    try {
      LibraryFile library(asker);
      const os::Places path = search_path_of(asker, library, loaders);
      for (const std::string& name : library->needed) {
        const LibraryName needed(to_path(name));
        const int level = level_of_front(to_path(name));
        if (level != 0 && needed.stem != "cudnn") bundled_levels.insert(level);
        if (level != 0 || is_settled(name)) continue;
        const Request request{name, asker, path, true};
        const auto found = needed.is_cudnn() ? std::nullopt : process_.systems_answer(request);
        if (!found) {
          in_doubt.emplace_back(Names{name}, request);
          continue;
        }
        resolved_[name_key(name)] = *found;
        if (!is_of_windows(path, *found) || is_nvidias(name)) {
          pending.emplace_back(*found, library->runpath.empty() ? path : loaders);
        }
      }
      if (!reads_strings) continue;
      for (const Names& names : read_needs(asker, library, true).opens) {
        in_doubt.emplace_back(names, Request{{}, asker, path});
      }
    } catch (const BadFile&) {
      continue;  // The system will complain of that file itself.
    }
  }
  // A bundled front that is opened by its path is called as it is, and asks for each part.
  if (const int level = level_of_front(file); level != 0 && LibraryName(file).stem != "cudnn") {
    for (const std::string_view part : required_parts(level)) {
      in_doubt.emplace_back(Names{part_name(part, level)}, Request{{}, {}, path_});
    }
  }
  for (const auto& [names, request] : in_doubt) add_first_of(names, request);
}

void Foresight::add_opened(const Names& names, const os::Path& asker) {
  const auto library = LibraryFile::try_open(asker);
  add_first_of(names, {{}, asker, library ? path_of(asker, *library) : path_});
}

void Foresight::add_first_of(const Names& names, Request request) {
  for (const std::string& name : names) {
    request.name = name;
    const bool is_cudnn = LibraryName(to_path(name)).is_cudnn();
    if (is_settled(name) || level_of_front(to_path(name)) != 0) return;
    if (!is_cudnn && names.size() > 1 && process_.systems_answer(request)) return;
  }
  for (const std::string& name : names) {
    request.name = name;
    if (to_path(name).has_parent_path()) continue;
    if (const auto file = process_.answer(request)) return add_supply({request, *file});
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each name is supplied once.
void Foresight::add_supply(Supply supply) {
  const os::Path file = supply.file;
  const auto library = LibraryFile::try_open(file);
  if (!library || !supplied_.insert(name_key(supply.request.name)).second) return;
  resolved_[name_key(supply.request.name)] = file;
  const os::Places path = path_of(file, *library);
  Names needs = (*library)->needed;
  for (const os::Path& builtins : builtins_of(file)) needs.push_back(to_text(builtins.filename()));
  for (const std::string& name : needs) {
    if (is_virtual(name) || process_.has_loaded(name) || level_of_front(to_path(name)) != 0)
      continue;
    const Request request{name, file, path, true};
    const auto known = resolved_.find(name_key(name));
    if (known != resolved_.end()) {
      if (!is_of_windows(path, known->second)) add_supply({request, known->second, false});
    } else if (const auto lacking = process_.answer(request)) {
      add_supply({request, *lacking});
    } else if (const auto found = find_on(path, name)) {
      const bool is_needed_first = os::is_windows ? !is_of_windows(path, *found) : is_nvidias(name);
      if (is_needed_first) add_supply({request, *found, false});
    }
  }
  supplies.push_back(std::move(supply));
}

}  // namespace cudnnshim::loader
