#include "loader/places/companions.h"

#include <algorithm>
#include <array>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"
#include "loader/resolve/resolve.h"

namespace cudnnshim::loader {
namespace {

bool is_zlib(const std::string& stem) { return stem == "z" || stem.starts_with("zlib"); }

// The zlibwapi.dll that we ship is for when there is no other, wherever we are on the path.
bool is_put_off(const os::Path& folder, const std::string& name) {
  return os::lacks_zlib && is_zlib(LibraryName(to_path(name)).stem) &&
         folder / "" == os::own_folder() / "";
}

std::optional<os::Path> first_valid(const std::string& name, const std::vector<os::Path>& folders,
                                    const Companions::Test& test = {}) {
  const bool must_be_zlib = is_zlib(LibraryName(to_path(name)).stem);
  for (const os::Path& folder : folders) {
    const os::Path file = folder / to_path(name);
    const auto library = LibraryFile::try_open(file);  // Not a 32-bit zlibwapi.dll.
    if (library && !is_put_off(folder, name) &&
        (!must_be_zlib || (*library)->exported("inflate")) && (!test || test(file)))
      return file;
  }
  return std::nullopt;
}

}  // namespace

std::vector<os::Path> builtins_of(const os::Path& nvrtc) {
  const LibraryName name(nvrtc);
  std::vector<os::Path> files;
  if (name.stem != "nvrtc") return files;
  // On Windows the versions are "112_0" for NVRTC and "118" for its builtins.
  const auto cuda = [](int major) { return major >= 100 ? major / 10 : major; };
  for (const os::Path& file : entries_of(nvrtc.parent_path(), start_of_name("nvrtc"))) {
    const LibraryName other(file);
    if (other.stem == "nvrtc-builtins" && cuda(other.major) == cuda(name.major) &&
        LibraryFile::try_open(file)) {
      files.push_back(file);
    }
  }
  return files;
}

bool is_clients_companion(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return is_zlib(stem) || cuda_library(name) != nullptr;
}

bool is_companion(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return is_zlib(stem) || stem == "cublas" || stem == "cublaslt" || stem == "nvrtc";
}

std::optional<os::Path> Companions::locate_beside(const std::string& name, const os::Path& folder) {
  if (is_open_to_strangers(folder)) return std::nullopt;
  std::vector<os::Path> folders = wheel_folders_beside(folder);
  folders.insert(folders.begin(), folder);
  return first_valid(name, folders);
}

std::optional<os::Path> Companions::locate_elsewhere(const std::string& name,
                                                     const Test& test) const {
  if (auto file = first_valid(name, order->lists().folders, test)) return file;
  const os::Path own = os::own_folder() / to_path(name);
  return os::lacks_zlib && LibraryFile::try_open(own) ? std::optional(own) : std::nullopt;
}

std::optional<os::Path> Companions::locate(const std::string& name, const os::Path& needer) const {
  const Disk disk;
  os::Places path = search_path_of(needer, system_path, disk);
  std::erase_if(path, [](auto& place) { return place.origin == os::Origin::working_folder; });
  std::optional<os::Path> file = find_on(path, name, disk);
  if (file) file = first_valid(name, {file->parent_path()});
  if (!file) file = locate_beside(name, needer.parent_path());
  return file ? file : locate_elsewhere(name);
}

// NOLINTNEXTLINE(misc-no-recursion): two companions deep at most.
std::optional<os::Path> Companions::preload(const std::string& name, const os::Path& needer) const {
  if (os::loaded(to_path(name)).handle != nullptr) return std::nullopt;
  std::optional<os::Path> file = locate(name, needer);
  if (!file) return std::nullopt;
  const std::string stem = LibraryName(*file).stem;
  if (stem == "cublas") preload_needs(LibraryFile(*file)->needed, *file);
  for (const os::Path& builtins : builtins_of(*file)) os::load(builtins);
  return os::load(*file).handle != nullptr ? file : std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion)
void Companions::preload_needs(const std::vector<std::string>& needed, const os::Path& file) const {
  for (const std::string& name : needed) {
    const bool is_other = LibraryName(to_path(name)).stem != LibraryName(file).stem;
    const bool needs_help = os::load_follows_path
                                ? is_companion(name) && os::LoaderCache().files_named(name).empty()
                                : !is_virtual(name);
    if (is_other && needs_help) {
      static_cast<void>(preload(name, file));  // Loading `file` tells what failed.
    }
  }
}

}  // namespace cudnnshim::loader
