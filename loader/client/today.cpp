#include "loader/client/today.h"

#include "loader/formats/names.h"
#include "loader/formats/shim_mark.h"
#include "loader/os/folders.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {

std::optional<os::Path> todays_front(const Client& client) {
  if (auto found = find_on(client.path, client.cudnn_name)) return found;
  // In a wheel, the extension that loads the bundled libraries has the RPATH to their folder.
  const os::Path beside = client.library.file.parent_path() / client.cudnn_name;
  return client.linking == Linking::bundled && is_there(beside) ? std::optional(beside)
                                                                : std::nullopt;
}

std::optional<os::Path> todays_base(const os::Places& path, int level) {
  std::optional<os::Path> without_front;  // For a client that bundles its own.
  for (const os::Place& place : path) {
    os::Path front = file_in(place, front_name(level));
    os::Path base = front.parent_path() / base_name(level);
    const bool is_replaced = is_shim_file(front);
    if (is_replaced) front += set_aside_ending;
    if (LibraryFile::try_open(front)) return base_behind(front, level, path);
    if (is_one_file(level) || !is_there(base) || is_shim_file(base)) continue;
    if (is_replaced) return base;
    if (!without_front) without_front = base;
  }
  return without_front;
}

std::optional<os::Path> base_behind(const os::Path& front, int major, const os::Places& path) {
  const auto library = LibraryFile::try_open(front);
  if (!library || is_one_file(major)) return front;
  // cuDNN 9 first asks for its parts by their whole version, which only its own release has.
  std::error_code error;
  const os::Path beside = front.parent_path() / base_name(major);
  const bool has_whole_name = LibraryName(canonical(beside, error)).version.size() > 1;
  if (major >= 9 && has_whole_name) return beside;
  // The front looks only at the first call, and by then the program may have changed its folder.
  os::Places later = search_path_of(front, *library, path);
  if (!is_same(".", os::starting_folder())) {
    std::erase_if(later, [](const os::Place& place) { return place.was_relative; });
  }
  return find_on(later, base_name(major));
}

}  // namespace cudnnshim::loader
