#include "loader/find/search.h"

#include <algorithm>
#include <set>

#include "loader/find/own.h"
#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/serve.h"
#include "loader/os/text.h"
#include "loader/places/companions.h"
#include "loader/resolve/origin.h"

namespace cudnnshim::loader {
namespace {

namespace fs = std::filesystem;

// The same folder under two names is one installation. Two folders of links to one file are two.
os::Path identity(const os::Path& base) {
  std::error_code error;
  return fs::canonical(base.parent_path(), error) / base.filename();
}

os::Path base_of(const os::Path& front, int major) {
  if (is_one_file(major)) return front;
  // A link to the front may stand alone, with the parts beside its target.
  std::error_code error;
  for (const os::Path& file : {front, fs::canonical(front, error)}) {
    os::Path base = file.parent_path() / base_name(major);
    if (is_there(base)) return base;
  }
  throw BadFile(base_name(major) + " is not beside it");
}

// Under `cudnnshim run`, a program that opens a cuDNN by its path gets the shim in its place.
std::optional<os::Path> front_opened_by_path(int level) {
  if (!os::environment("CUDNNSHIM_RUN")) return std::nullopt;
  const os::Module front = os::load(CUDNNSHIM_MEANT_CUDNN + std::to_string(level));
  const os::Code code = front.handle != nullptr ? os::symbol(front, "cudnnGetVersion") : nullptr;
  if (code == nullptr) return std::nullopt;
  return identity(os::file_at(reinterpret_cast<const void*>(code)));
}

class Finder {
 public:
  Finder(int level, const Host& host) : level_(level), host_(host) {
    // Also those that are too old for the level, so that the user hears why they are not used.
    for (const int major : backends_for(levels.front())) {
      if (major != levels.front() || level == major) majors_.push_back(major);
    }
    if (std::ranges::count(majors_, level) == 0) majors_.push_back(level);
  }

  void look_at(const os::Place& place, int entry = 0) {
    const bool is_unnamed = place.origin == os::Origin::working_folder;
    if (!is_unnamed && !seen_.insert(place.path / "").second) return;
    search_.searched.push_back(place);
    std::error_code error;
    const fs::file_status status = fs::status(place.path, error);
    if (error == std::errc::permission_denied ||
        (fs::is_directory(status) &&
         os::entry_at(place.path / ".").kind == os::Entry::Kind::forbidden)) {
      return search_.passed_over.push_back({place.path, forbidden_reason, Defect::unreadable});
    }
    if (fs::is_regular_file(status)) consider_front(place.path, place, entry);
    if (!fs::is_directory(status)) return;
    for (const int major : majors_) {
      if (is_unnamed && major != level_) continue;  // The system would not have loaded it.
      const os::Path front = place.path / front_name(major);
      if (has_entry(front) && consider_front(front, place, entry) == major) continue;
      // The parts are all that is needed, and people copy the shim over the front.
      os::Path base = place.path / base_name(major);
      if (is_one_file(major)) base += set_aside_ending;
      if (is_there(base)) consider({is_one_file(major) ? base : front, base, major, place, entry});
    }
  }

  void look_around_the_client(Extent extent) {
    std::optional<os::Path> todays;
    if (const auto meant = front_opened_by_path(level_)) {
      look_at({*meant, os::Origin::loaded_front});
      todays = meant->parent_path() /
               (is_one_file(level_) ? meant->filename() : to_path(base_name(level_)));
    }
    // A framework that has loaded a front will load the parts beside it.
    for (const os::LoadedLibrary& library : host_.loaded) {
      const LibraryName name(to_path(library.name));
      if (name.stem != "cudnn" || is_loaded_shim(library)) continue;
      look_at({library.file, os::Origin::loaded_front});
      if (name.major == level_ && !todays) todays = base_behind(library.file, level_, path_);
    }
    const std::optional<os::Place> own = todays ? std::nullopt : own_base(path_, level_);
    if (own) todays = own->path;
    if (own && extent == Extent::own) look_at({own->path.parent_path(), own->origin});
    for (const os::Place& place : extent != Extent::own ? host_.places() : os::Places{})
      look_at(place);
    for (Installation& each : search_.installations) {
      each.is_todays = todays && identity(*todays) == identity(each.base);
      if (extent != Extent::all) continue;
      for (const os::Place& place : host_.places()) {
        each.is_shipped |= is_shipped(place.origin) && is_same(place.path, each.folder());
      }
    }
  }

  // Parts find each other by name, so two installations of one major cannot share a process.
  void adopt_loaded(int major, bool even_if_not_found) {
    const os::LoadedLibrary* loaded = host_.loaded_as(base_name(major));
    if (is_one_file(major) || loaded == nullptr || is_loaded_shim(*loaded)) return;
    const os::Path folder = loaded->file.parent_path();
    Installation adopted{
        folder / front_name(major), loaded->file, major, {folder, os::Origin::loaded_parts}};
    adopted.is_loaded = true;
    bool is_found = false;
    for (const Installation& each : search_.installations) {
      if (each.major != major) continue;
      if (is_same(each.base, adopted.base)) {
        adopted.is_shipped = each.is_shipped;
        adopted.entry = each.entry;
        adopted.displaces.clear();
      } else {
        search_.passed_over.push_back(
            {each.front, "another cuDNN of that major version is already loaded"});
        if (!is_found) {
          adopted.entry = each.entry;
          adopted.displaces = each.front;
        }
      }
      is_found = true;
    }
    std::erase_if(search_.installations, [&](auto& each) { return each.major == major; });
    if (is_found || even_if_not_found) search_.installations.push_back(std::move(adopted));
  }

  void note_distrusted() {
    for (const os::Place& place : host_.companions.order->lists().refused) {
      if (!seen_.insert(place.path / "").second) continue;
      for (const os::Path& file : entries_of(place.path)) {
        const bool is_wanted = LibraryName(file).is_cudnn() || is_companion(to_text(file));
        if (!is_wanted || !LibraryFile::try_open(file) || is_shim_file(file)) continue;
        search_.distrusted.push_back(
            {file, "anyone could have put it there. To use it, name its folder in CUDNN_PATH"});
      }
    }
  }

  void inspect_all(const os::Places& path_of_parts, Extent extent) {
    // Every part of every installation needs the same few names, and the path may be long.
    const Disk disk;
    std::map<std::string, bool> is_elsewhere;
    const IsAvailable is_available = [&](const std::string& name, const os::Path& folder) {
      const auto [known, is_new] = is_elsewhere.try_emplace(name);
      if (is_new) {
        known->second = host_.loaded_as(name) != nullptr ||
                        std::ranges::any_of(disk.cached(name), os::is_plain_file) ||
                        host_.companions.locate_elsewhere(name);
      }
      return known->second || Companions::locate_beside(name, folder);
    };
    std::erase_if(search_.installations, [&](const Installation& each) {
      return extent == Extent::own && !each.is_todays && !(each.is_loaded && each.major == level_);
    });
    for (Installation& each : search_.installations) {
      inspect(each, path_of_parts, is_available);
      if (extent == Extent::all) each.missing_cublas = find_missing_cublas(each, is_available);
    }
  }

  [[nodiscard]] const os::Places& searched() const { return search_.searched; }
  Search take() { return std::move(search_); }

 private:
  // Returns the major, or 0 when the file is not a front with its parts.
  int consider_front(const os::Path& front, const os::Place& place, int entry) {
    try {
      LibraryFile library(front);
      reject_shim(library);
      const auto major = std::ranges::find(majors_, lower_case(library->name), front_name);
      if (major == majors_.end()) throw BadFile("it is not the main library of cuDNN 7, 8 or 9");
      consider({front, base_of(front, *major), *major, place, entry});
      return *major;
    } catch (const BadFile& problem) {
      search_.passed_over.push_back({front, problem.what(), problem.defect});
      return 0;
    }
  }

  void consider(Installation installation) {
    if (!seen_bases_.insert(identity(installation.base)).second) return;
    try {
      LibraryFile base(installation.base);
      reject_shim(base);
      if (std::ranges::count(backends_for(level_), installation.major) == 0) {
        throw BadFile("it is too old for a program built for cuDNN " + std::to_string(level_));
      }
      reject_if_names_are_taken(installation);
    } catch (const BadFile& problem) {
      search_.passed_over.push_back({installation.base, problem.what()});
      return;
    }
    installation.is_shipped = is_shipped(installation.found_in.origin);
    search_.installations.push_back(std::move(installation));
  }

  void reject_if_names_are_taken(const Installation& installation) const {
    for (const os::LoadedLibrary& library : host_.loaded) {
      const LibraryName name(library.file);
      if (name.major == installation.major && !name.part().empty() &&
          is_there(installation.file_of(name.part())) && is_loaded_shim(library)) {
        throw BadFile("its sub-libraries would call " + to_text(library.file) +
                      ", which is cudnnshim. To use this cuDNN, take that folder off the path");
      }
    }
  }

  int level_;
  const Host& host_;
  const os::Places& path_ = host_.companions.system_path;
  std::vector<int> majors_;
  std::set<os::Path> seen_;
  std::set<os::Path> seen_bases_;
  Search search_;
};

}  // namespace

Search find_installations(int level, const std::vector<os::Path>& only, const Host& host,
                          Extent extent) {
  Finder finder(level, host);
  for (int entry = 0; const os::Path& path : only) {
    for (const os::Place& place : named_places(path, os::Origin::shim_path)) {
      finder.look_at(place, entry);
    }
    ++entry;
  }
  if (only.empty()) finder.look_around_the_client(extent);
  for (const int major : backends_for(level)) finder.adopt_loaded(major, only.empty());
  if (extent == Extent::all) finder.note_distrusted();
  if (extent != Extent::listed)
    finder.inspect_all(only.empty() ? host.companions.system_path : finder.searched(), extent);
  return finder.take();
}

}  // namespace cudnnshim::loader
