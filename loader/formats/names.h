// What the files of cuDNN and CUDA are called on this system.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "loader/formats/version.h"
#include "loader/os/os.h"
#include "registry/levels.h"

namespace cudnnshim::loader {

inline constexpr const char* driver_name = os::is_windows ? "nvcuda.dll" : "libcuda.so.1";

// "libcublas.so.12" or "cublas64_12.dll".
std::string library_name(std::string_view stem, int major);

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
// Those that later releases have added, and that no call of an earlier one needs.
std::span<const std::string_view> added_parts(Version release);
// The one that the JIT edition of cuDNN 9 has besides its base.
inline constexpr std::string_view jit_part = "engines_runtime_compiled";

// `cudnnshim install` adds this to the name of a front that it replaces.
inline constexpr std::string_view set_aside_ending = ".before-cudnnshim";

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

  // NVIDIA's front or a part under its usual name, or the shim under the same.
  [[nodiscard]] bool is_cudnn() const { return stem == "cudnn" || !part().empty(); }

  std::string stem;
  std::string version;  // What follows ".so." or "64_".
  int major = 0;
};

}  // namespace cudnnshim::loader
