// What the files of cuDNN and CUDA are called on this system.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loader/formats/version.h"
#include "loader/os/conventions.h"
#include "registry/levels.h"

namespace cudnnshim::loader {

using os::driver_name;
using os::name_key;

inline constexpr const char* bare_cudnn_name = "libcudnn.so";

// "libcublas.so.12" or "cublas64_12.dll".
std::string library_name(std::string_view stem, std::string_view version);
inline std::string library_name(std::string_view stem, int major) {
  return library_name(stem, std::to_string(major));
}

// How the names of those with that stem start.
inline std::string start_of_name(std::string_view stem) {
  return std::string(os::library_start).append(stem);
}

inline std::string front_name(int major) { return library_name("cudnn", major); }

// The level that a front's file name stands for, hashed or not, or 0.
int level_of_front(const os::Path& name);

// A front, hashed or not, or a part.
bool is_file_of_cudnn(const os::Path& file);

// The same as level_of_front() for a name that a client links, which may also be libcudnnshim's.
int level_of_link(const std::string& name);

// A level's drop-in, below the shim's lib/cudnnshim.
os::Path drop_in(const os::Path& root, int level);
// A small library of that name, a part's or on Linux "libcudnn.so", which leads to that drop-in.
os::Path alias_of(const os::Path& root, int level, const std::string& name);

// A part is known by what follows "cudnn_" in its name.
inline std::string part_name(std::string_view part, int major) {
  return library_name("cudnn_" + std::string(part), major);
}

// The parts of a full installation, those with the most used functions first. Up to 7 there are
// none.
std::span<const std::string_view> required_parts(int major);
inline bool is_one_file(int major) { return required_parts(major).empty(); }
// The required ones, and then the added ones.
std::vector<std::string_view> all_parts(int major, std::optional<Version> release);

// Those that later releases have added, and that no call of an earlier one needs.
std::span<const std::string_view> added_parts(Version release);
// The one that the JIT edition of cuDNN 9 has besides its base.
inline constexpr std::string_view jit_part = "engines_runtime_compiled";

// `cudnnshim install` adds this to the name of a front that it replaces.
inline constexpr std::string_view set_aside_ending = ".before-cudnnshim";

// How the name of a folder ends that `install` has made for the libraries of one client.
inline constexpr std::string_view private_folder_name = "cudnnshim.libs";
bool is_in_private_folder(const os::Path& file);

// The file that has cudnnCreate, and that every other part needs.
inline std::string base_name(int major) {
  return is_one_file(major) ? front_name(major) : part_name(required_parts(major).front(), major);
}

// A library's file name taken apart, in lower case: "libcudnn_ops.so.9.2.1" is "cudnn_ops" and 9.
struct LibraryName {
  explicit LibraryName(const os::Path& file);

  // Empty for any other library.
  [[nodiscard]] std::string part() const {
    return stem.starts_with("cudnn_") ? stem.substr(6) : "";
  }

  // Under its usual name, a hashed one or a bare one.
  [[nodiscard]] bool is_front() const { return stem == "cudnn" || stem.starts_with("cudnn-"); }
  [[nodiscard]] bool is_bare() const { return os::has_bare_names && version.empty(); }

  // NVIDIA's front or a part under its usual name, or the shim under the same.
  [[nodiscard]] bool is_cudnn() const { return stem == "cudnn" || !part().empty(); }

  std::string stem;
  std::string version;  // What follows ".so." or "64_".
  int major = 0;
};

}  // namespace cudnnshim::loader
