#include "loader/places/companions.h"

#include <algorithm>
#include <array>

#include "loader/formats/cuda_libraries.h"
#include "loader/formats/library_file.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/libraries.h"
#include "loader/os/text.h"
#include "loader/places/system_path.h"

namespace cudnnshim::loader {
namespace {

bool is_zlib(const std::string& stem) { return stem == "z" || stem.starts_with("zlib"); }

void add_wheel_folders(const os::Path& nvidia, std::vector<os::Path>& folders) {
  for (const os::Path& package : entries_of(nvidia)) {
    if (os::is_windows) {
      folders.insert(folders.end(), {package / "bin", package / "bin" / "x86_64"});
    } else {
      folders.push_back(package / "lib");
    }
  }
}

std::optional<os::Path> first_valid(const std::string& name, const std::vector<os::Path>& folders) {
  const bool must_be_zlib = is_zlib(LibraryName(to_path(name)).stem);
  for (const os::Path& folder : folders) {
    const os::Path file = folder / to_path(name);
    const auto library = LibraryFile::try_open(file);  // Not a 32-bit zlibwapi.dll.
    if (library && (!must_be_zlib || (*library)->exported("inflate"))) return file;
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
  for (const os::Path& file :
       entries_of(nvrtc.parent_path(), os::is_windows ? "nvrtc" : "libnvrtc")) {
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
  constexpr std::array starts{"cudss",    "cufftw", "cusolvermg", "npp", "nvblas",
                              "nvfatbin", "nvjpeg", "nvperf",     "nvvm"};
  const auto starts_so = [&](const char* start) { return stem.starts_with(start); };
  return !stem.starts_with("cudnn") &&
         (is_zlib(stem) || is_nvidias(name) || std::ranges::any_of(starts, starts_so));
}

bool is_companion(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return is_zlib(stem) || stem == "cublas" || stem == "cublaslt" || stem == "nvrtc";
}

std::vector<os::Path> wheel_folders(const SearchOrder& order) {
  std::vector<os::Path> folders;
  for (const os::Path& root : order.wheel_roots) add_wheel_folders(root, folders);
  return folders;
}

bool is_virtual(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.starts_with("api-ms-") || lower.starts_with("ext-ms-");
}

Companions::Companions(const os::Places& system_path, const SearchOrder& order) {
  // The zlibwapi.dll that we ship is for when there is no other, wherever we are on the path.
  const os::Path own = os::own_folder() / "";
  const auto is_searched = [&](const os::Place& place) {
    return place.origin != os::Origin::working_folder &&
           !(os::is_windows && place.path / "" == own);
  };
  std::ranges::copy_if(system_path, std::back_inserter(system_path_), is_searched);
  folders_ = wheel_folders(order);
  for (const os::Place& place : order.places) {
    if (is_searched(place)) folders_.push_back(place.path);
  }
  for (const os::Path& root : order.store_roots) add_wheel_folders(root, folders_);
  if (os::is_windows) folders_.push_back(own);
}

std::optional<os::Path> Companions::locate_beside(const std::string& name, const os::Path& folder) {
  if (is_open_to_strangers(folder)) return std::nullopt;
  std::vector<os::Path> folders{folder};
  const os::Path root = (folder / "../..").lexically_normal().parent_path();
  if (root.filename() == "nvidia") add_wheel_folders(root, folders);
  return first_valid(name, folders);
}

std::optional<os::Path> Companions::locate_elsewhere(const std::string& name) const {
  return first_valid(name, folders_);
}

std::optional<os::Path> Companions::locate(const std::string& name, const os::Path& needer) const {
  std::vector<os::Path> systems;
  if (const auto library = LibraryFile::try_open(needer)) {
    for (const os::Place& place : search_path_of(needer, *library, system_path_)) {
      systems.push_back(place.path);
    }
  }
  std::optional<os::Path> file = first_valid(name, systems);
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

// Windows is told not to use PATH, which would bring the working folder along, so there every need
// is looked for.
// NOLINTNEXTLINE(misc-no-recursion)
void Companions::preload_needs(const std::vector<std::string>& needed, const os::Path& file) const {
  for (const std::string& name : needed) {
    const bool is_other = LibraryName(to_path(name)).stem != LibraryName(file).stem;
    if (is_other && (os::is_windows ? !is_virtual(name) : is_companion(name))) {
      static_cast<void>(preload(name, file));  // Loading `file` tells what failed.
    }
  }
}

}  // namespace cudnnshim::loader
