#include "loader/find/own.h"

#include "loader/formats/names.h"
#include "loader/os/folders.h"

namespace cudnnshim::loader {

os::Path WithoutShim::original_of(const os::Path& file) const {
  if (!Disk::facts_of(file).is_shim) return file;
  const int level = level_of_front(file);
  if (level == 0) return {};
  for (const os::Path& each :
       {os::Path(file) += set_aside_ending, file.parent_path() / base_name(level)}) {
    const FileFacts& facts = Disk::facts_of(each);
    if (facts.defect == Defect::none && !facts.is_shim) return each;
  }
  return {};
}

const FileFacts& WithoutShim::facts_of(const os::Path& file) const {
  return Disk::facts_of(original_of(file));
}

std::optional<os::Place> own_base(const os::Places& path, int level) {
  const WithoutShim files;
  const Lookup front = look_up(front_name(level), path, files);
  // With none, the client may bundle its own.
  const Lookup found = front.is_found() ? front : look_up(base_name(level), path, files);
  if (!found.is_found()) return std::nullopt;
  const os::Path file = files.original_of(found.file);
  const auto base = file.filename() == base_name(level) ? file : base_behind(file, level, path);
  return base ? std::optional(os::Place{*base, found.rule}) : std::nullopt;
}

std::optional<os::Path> base_behind(const os::Path& front, int major, const os::Places& path) {
  if (is_one_file(major)) return front;
  // cuDNN 9 first asks for its parts by their whole version, which only its own release has.
  const Disk disk;
  const os::Path beside = front.parent_path() / base_name(major);
  if (major >= 9 && LibraryName(disk.real(beside)).version.size() > 1) return beside;
  // The front looks only at the first call, and by then the program may have changed its folder.
  os::Places later = search_path_of(front, path, disk);
  if (!is_same(".", os::starting_folder())) {
    std::erase_if(later, [](const os::Place& place) { return place.was_relative; });
  }
  return find_on(later, base_name(major), disk);
}

}  // namespace cudnnshim::loader
