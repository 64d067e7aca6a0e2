#include "loader/dependencies.h"

#include <algorithm>

#include "loader/folders.h"
#include "loader/formats/library_file.h"
#include "loader/names.h"
#include "loader/text.h"

namespace cudnnshim::loader {
namespace {

bool is_zlib(const std::string& stem) { return stem == "z" || stem.starts_with("zlib"); }

void add_wheel_folders(const os::Path& nvidia, std::vector<os::Path>& folders) {
  for (const os::Path& package : entries_of(nvidia, "cu")) {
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
    if (!is_there(file)) continue;
    try {
      LibraryFile library(file);
      if (!must_be_zlib || library->exported("inflate")) return file;
    } catch (const BadFile&) {
      continue;  // A 32-bit zlibwapi.dll, as a rule.
    }
  }
  return std::nullopt;
}

// NVRTC opens these by name when it first compiles, and looks only on the search path.
void preload_builtins(const os::Path& nvrtc) {
  const LibraryName name(nvrtc);
  // On Windows the versions are "112_0" for NVRTC and "118" for its builtins.
  const auto cuda = [](int major) { return major >= 100 ? major / 10 : major; };
  for (const os::Path& file :
       entries_of(nvrtc.parent_path(), os::is_windows ? "nvrtc" : "libnvrtc")) {
    const LibraryName other(file);
    if (other.stem == "nvrtc-builtins" && cuda(other.major) == cuda(name.major) &&
        first_valid(to_text(file.filename()), {file.parent_path()})) {
      os::load(file);
    }
  }
}

}  // namespace

bool is_companion(const std::string& name) {
  const std::string stem = LibraryName(to_path(name)).stem;
  return is_zlib(stem) || stem == "cublas" || stem == "cublaslt" || stem == "nvrtc";
}

bool is_virtual(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.starts_with("api-ms-") || lower.starts_with("ext-ms-");
}

Dependencies::Dependencies(const Surroundings& surroundings) {
  for (const os::Path& root : surroundings.wheel_roots) add_wheel_folders(root, folders_);
  // The zlibwapi.dll that we ship is for when there is no other, wherever we are on the path.
  std::error_code error;
  const os::Path own = absolute(os::own_folder(), error) / "";
  for (const os::Place& place : surroundings.places) {
    const os::Path folder = absolute(place.path, error) / "";
    if (folder != own) folders_.push_back(folder);
  }
  folders_.push_back(own);
}

std::optional<os::Path> Dependencies::locate_beside(const std::string& name,
                                                    const os::Path& folder) {
  std::vector<os::Path> folders{folder};
  const os::Path root = (folder / "../..").lexically_normal().parent_path();
  if (root.filename() == "nvidia") add_wheel_folders(root, folders);
  return first_valid(name, folders);
}

std::optional<os::Path> Dependencies::locate_elsewhere(const std::string& name) const {
  return first_valid(name, folders_);
}

std::optional<os::Path> Dependencies::locate(const std::string& name,
                                             const os::Path& folder) const {
  const auto beside = locate_beside(name, folder);
  return beside ? beside : locate_elsewhere(name);
}

// NOLINTNEXTLINE(misc-no-recursion): two companions deep at most.
std::optional<os::Path> Dependencies::preload(const std::string& name,
                                              const os::Path& folder) const {
  if (os::loaded(to_path(name)).handle != nullptr) return std::nullopt;
  std::optional<os::Path> file = locate(name, folder);
  if (!file) return std::nullopt;
  const std::string stem = LibraryName(*file).stem;
  if (stem == "cublas") preload_needs(LibraryFile(*file)->needed, *file);
  if (stem == "nvrtc") preload_builtins(*file);
  return os::load(*file).handle != nullptr ? file : std::nullopt;
}

// Windows is told not to use PATH, which would bring the working folder along, so there every need
// is looked for.
// NOLINTNEXTLINE(misc-no-recursion)
void Dependencies::preload_needs(const std::vector<std::string>& needed,
                                 const os::Path& file) const {
  for (const std::string& name : needed) {
    const bool is_other = LibraryName(to_path(name)).stem != LibraryName(file).stem;
    if (is_other && (os::is_windows ? !is_virtual(name) : is_companion(name))) {
      static_cast<void>(preload(name, file.parent_path()));  // Loading `file` tells what failed.
    }
  }
}

}  // namespace cudnnshim::loader
