#include "loader/search.h"

#include <algorithm>
#include <set>

#include "loader/library_file.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

namespace fs = std::filesystem;

int major_of(const LibraryFile& front) {
  if (front.mentions("cudnnshimGetLevel")) throw BadFile("it is a copy of cudnnshim");
  for (const int major : backend_majors) {
    if (lower_case(front.name) == front_name(major)) return major;
  }
  throw BadFile("it is not the main library of cuDNN 7, 8 or 9");
}

os::Path base_of(const os::Path& front, int major) {
  if (major == 7) return front;
  // A link to the front may stand alone, with the parts beside its target.
  std::error_code error;
  for (const os::Path& file : {front, fs::canonical(front, error)}) {
    os::Path base = file.parent_path() / base_name(major);
    if (fs::exists(base, error)) return base;
  }
  throw BadFile(base_name(major) + " is not beside it");
}

class Search {
 public:
  Search(int level, Report& report) : level_(level), majors_(majors_for(level)), report_(report) {}

  // Within one call the better major wins; between calls, the earlier call.
  void look_in(const std::vector<os::Place>& places) {
    const auto start = static_cast<std::ptrdiff_t>(installs_.size());
    for (const os::Place& place : places) look_at(place);
    std::stable_sort(installs_.begin() + start, installs_.end(),
                     [&](const Install& a, const Install& b) { return rank(a) < rank(b); });
  }

  std::vector<Install> take() { return std::move(installs_); }

 private:
  [[nodiscard]] size_t rank(const Install& install) const {
    return static_cast<size_t>(std::ranges::find(majors_, install.major) - majors_.begin());
  }

  void look_at(os::Place place) {
    std::error_code error;
    place.path = fs::absolute(place.path, error);
    if (!seen_.insert(fs::weakly_canonical(place.path / "", error)).second) return;
    report_.searched.push_back(place);
    if (fs::is_regular_file(place.path, error)) return consider(place.path, place.source);
    for (const int major : backend_majors) {
      const os::Path front = place.path / front_name(major);
      if (fs::exists(fs::symlink_status(front, error))) consider(front, place.source);
    }
  }

  void consider(const os::Path& front, const std::string& source) {
    try {
      const int major = major_of(read_library(front));
      Install install{front, base_of(front, major), major, source};
      if (rank(install) == majors_.size()) {
        throw BadFile("it is too old for level " + std::to_string(level_));
      }
      installs_.push_back(std::move(install));
    } catch (const BadFile& problem) {
      report_.passed_over.push_back({front, problem.what()});
    }
  }

  int level_;
  std::vector<int> majors_;
  Report& report_;
  std::set<os::Path> seen_;
  std::vector<Install> installs_;
};

// People name the library folder or the root above it.
std::vector<os::Place> named_places(const os::Path& entry) {
  std::vector<os::Place> places{{entry, "CUDNNSHIM_PATH"}};
  std::error_code error;
  for (const char* below : {"lib", "lib64", "bin"}) {
    if (fs::is_directory(entry / below, error)) places.push_back({entry / below, "CUDNNSHIM_PATH"});
  }
  return places;
}

}  // namespace

std::vector<int> majors_for(int level) {
  if (level >= 8) return {level, level == 8 ? 9 : 8};
  return level == 7 ? std::vector{7, 9, 8} : std::vector{9, 8, 7};
}

std::vector<Install> find_installs(const Request& request, Report& report) {
  Search search(request.level, report);
  for (const os::Path& entry : request.only) search.look_in(named_places(entry));
  if (request.only.empty()) {
    std::vector<os::Place> places = os::search_path();
    places.push_back({os::own_folder(), "beside cudnnshim"});
    std::ranges::copy(os::usual_places(), std::back_inserter(places));
    search.look_in(places);
  }
  return search.take();
}

}  // namespace cudnnshim::loader
