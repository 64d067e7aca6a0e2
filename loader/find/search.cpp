#include "loader/search.h"

#include <algorithm>
#include <set>

#include "loader/folders.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

namespace fs = std::filesystem;

int major_of_front(const os::Path& file) {
  LibraryFile front(file);
  reject_shim(front);
  for (const int major : backend_majors) {
    if (lower_case(front->name) == front_name(major)) return major;
  }
  throw BadFile("it is not the main library of cuDNN 7, 8 or 9");
}

os::Path base_of(const os::Path& front, int major) {
  if (major == 7) return front;
  // A link to the front may stand alone, with the parts beside its target.
  std::error_code error;
  for (const os::Path& file : {front, fs::canonical(front, error)}) {
    os::Path base = file.parent_path() / base_name(major);
    if (is_there(base)) return base;
  }
  throw BadFile(base_name(major) + " is not beside it");
}

class Search {
 public:
  Search(int level, const Surroundings& surroundings, Report& report)
      : level_(level), surroundings_(surroundings), report_(report) {}

  void look_at(os::Place place, int entry = 0) {
    std::error_code error;
    place.path = fs::absolute(place.path, error);
    if (!seen_.insert(place.path / "").second) return;
    report_.searched.push_back(place);
    const fs::file_status status = fs::status(place.path, error);
    if (fs::is_regular_file(status)) consider_front(place.path, place, entry);
    if (!fs::is_directory(status)) return;
    for (const int major : backend_majors) {
      const os::Path front = place.path / front_name(major);
      if (has_entry(front) && consider_front(front, place, entry) == major) continue;
      // The parts are all that is needed, and people copy the shim over the front.
      os::Path base = place.path / base_name(major);
      if (major == 7) base += set_aside_ending;
      if (is_there(base)) consider({major == 7 ? base : front, base, major, {}}, place, entry);
    }
  }

  // A framework that has loaded a front will load the parts beside it.
  void look_beside_loaded_fronts() {
    for (const os::LoadedLibrary& library : surroundings_.loaded) {
      if (LibraryName(to_path(library.name)).stem == "cudnn" && !is_shim(library)) {
        look_at({library.file, "its front is loaded", os::Standing::shipped});
      }
    }
  }

  // Parts find each other by name, so two installs of one major cannot share a process.
  void adopt_loaded(int major, bool even_if_not_found) {
    const os::LoadedLibrary* loaded = surroundings_.loaded_as(base_name(major));
    if (major == 7 || loaded == nullptr || is_shim(*loaded)) return;
    std::error_code error;
    const os::Path base = fs::absolute(loaded->file, error);
    Install adopted{base.parent_path() / front_name(major), base, major, "already loaded"};
    adopted.is_loaded = true;
    bool is_found = false;
    for (const Install& install : installs_) {
      if (install.major != major) continue;
      if (fs::equivalent(install.base, base, error)) {
        adopted.standing = install.standing;
        adopted.entry = install.entry;
        adopted.displaces.clear();
      } else {
        report_.passed_over.push_back({install.front, "another of its major is loaded already"});
        if (!is_found) {
          adopted.entry = install.entry;
          adopted.displaces = install.front;
        }
      }
      is_found = true;
    }
    std::erase_if(installs_, [&](const Install& install) { return install.major == major; });
    if (is_found || even_if_not_found) installs_.push_back(std::move(adopted));
  }

  std::vector<Install> take() { return std::move(installs_); }

 private:
  // Returns the major, or 0 when the file is not a front with its parts.
  int consider_front(const os::Path& front, const os::Place& place, int entry) {
    try {
      const int major = major_of_front(front);
      consider({front, base_of(front, major), major, {}}, place, entry);
      return major;
    } catch (const BadFile& problem) {
      report_.passed_over.push_back({front, problem.what()});
      return 0;
    }
  }

  void consider(Install install, const os::Place& place, int entry) {
    if (!seen_bases_.insert(identity(install.base)).second) return;
    try {
      LibraryFile base(install.base);
      reject_shim(base);
      if (std::ranges::count(majors_for(level_), install.major) == 0) {
        throw BadFile("it is too old for level " + std::to_string(level_));
      }
      reject_if_names_are_taken(install.major);
    } catch (const BadFile& problem) {
      report_.passed_over.push_back({install.base, problem.what()});
      return;
    }
    install.source = place.source;
    install.standing = place.standing;
    install.entry = entry;
    installs_.push_back(std::move(install));
  }

  // The same folder under two names is one install. Two folders of links to one file are two.
  static os::Path identity(const os::Path& base) {
    std::error_code error;
    return fs::canonical(base.parent_path(), error) / base.filename();
  }

  void reject_if_names_are_taken(int major) const {
    for (const os::LoadedLibrary& library : surroundings_.loaded) {
      const LibraryName name(library.file);
      if (name.major == major && !name.part().empty() && is_shim(library)) {
        throw BadFile("its parts would call " + to_text(library.file) +
                      ", which is the shim: to use this cuDNN, take that folder off the path");
      }
    }
  }

  int level_;
  const Surroundings& surroundings_;
  Report& report_;
  std::set<os::Path> seen_;
  std::set<os::Path> seen_bases_;
  std::vector<Install> installs_;
};

}  // namespace

std::vector<int> majors_for(int level) {
  if (level >= 8) return {level, level == 8 ? 9 : 8};
  return level == 7 ? std::vector{7, 9, 8} : std::vector{9, 8, 7};
}

std::vector<Install> find_installs(const Request& request, const Surroundings& surroundings,
                                   Report& report) {
  Search search(request.level, surroundings, report);
  for (int entry = 0; const os::Path& path : request.only) {
    for (const os::Place& place : named_places(path, "CUDNNSHIM_PATH"))
      search.look_at(place, entry);
    ++entry;
  }
  if (request.only.empty()) {
    search.look_beside_loaded_fronts();
    for (const os::Place& place : surroundings.places) search.look_at(place);
  }
  for (const int major : majors_for(request.level))
    search.adopt_loaded(major, request.only.empty());
  return search.take();
}

}  // namespace cudnnshim::loader
