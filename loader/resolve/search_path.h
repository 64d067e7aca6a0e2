// One search of the system's loader: the folders that it has for a file, and where it ends.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "loader/resolve/files.h"

namespace cudnnshim::loader {

// The names that a program tries for one library, in turn.
using Names = std::vector<std::string>;

using SharedPlaces = std::shared_ptr<const os::Places>;

// A request for a library, and the system's answer.
struct Lookup {
  [[nodiscard]] bool is_found() const { return defect == Defect::none; }
  // Whether the search ends at a file, so that one which is added further on is never reached.
  [[nodiscard]] bool ends_at_file() const {
    return defect != Defect::absent && defect != Defect::unreadable && defect != Defect::foreign;
  }

  std::string name;
  os::Path asker{};
  bool is_linked = false;
  bool is_optional = false;
  SharedPlaces path{};  // Where the system looked.
  os::Path file{};      // The one that loads, or else one that has the name and does not.
  os::Origin rule{};    // By which that was found.
  Defect defect = Defect::absent;
  std::string reason{};
  Names tried{};  // All that were, if none has loaded.
};

// With the values of $ORIGIN, $LIB and $PLATFORM, for a text in that file.
os::Path expanded(const std::string& text, const os::Path& file, const Files& files);

// Where the system looks for what `file` asks for. `loaders` is what it inherits from whoever has
// loaded it, whose RPATH also serves the libraries below.
os::Places search_path_of(const os::Path& file, os::Places loaders, const Files& files);

// The file of that name at which the search ends, or else the first that it passes over.
Lookup look_up(const std::string& name, const os::Places& path, const Files& files);

// The same, if that loads.
std::optional<os::Path> find_on(const os::Places& path, const std::string& name,
                                const Files& files = Disk());

// For a program that is started with our variables, before the folders that come with it.
os::Places path_of_any_program();

}  // namespace cudnnshim::loader
