// What the files of cuDNN and CUDA are called on this system.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "loader/os.h"

namespace cudnnshim::loader {

inline constexpr std::array levels{4, 5, 6, 7, 8, 9};
inline constexpr std::array backend_majors{9, 8, 7};

inline constexpr const char* driver_name = os::is_windows ? "nvcuda.dll" : "libcuda.so.1";

// An export that every copy of the shim has, and no cuDNN.
inline constexpr const char* shim_mark = "cudnnshimGetLevel";

// "libcublas.so.12" or "cublas64_12.dll".
std::string library_name(std::string_view stem, int major);

inline std::string front_name(int major) { return library_name("cudnn", major); }

// The level that a front's file name stands for, hashed or not, or 0.
int level_of_front(const os::Path& name);

// A level's drop-in, below the shim's lib/cudnnshim.
os::Path drop_in(const os::Path& root, int level);

// A part is known by what follows "cudnn_" in its name.
inline std::string part_name(std::string_view part, int major) {
  return library_name("cudnn_" + std::string(part), major);
}

// The parts of a full install, those with the most used functions first. cuDNN 7 has none. Later
// releases add others.
std::span<const std::string_view> required_parts(int major);
// The one that the JIT edition of cuDNN 9 has besides its base.
inline constexpr std::string_view jit_part = "engines_runtime_compiled";

// `cudnnshim install` adds this to the name of a front that it replaces.
inline constexpr std::string_view set_aside_ending = ".before-cudnnshim";

// The file that has cudnnCreate, and that every other part needs.
inline std::string base_name(int major) {
  return major == 7 ? front_name(7) : part_name(required_parts(major).front(), major);
}

// A library's file name taken apart, in lower case: "libcudnn_ops.so.9.2.1" is "cudnn_ops" and 9.
struct LibraryName {
  explicit LibraryName(const os::Path& file);

  // Empty for any other library.
  [[nodiscard]] std::string part() const {
    return stem.starts_with("cudnn_") ? stem.substr(6) : "";
  }

  std::string stem;
  std::string version;  // What follows ".so." or "64_".
  int major = 0;
};

}  // namespace cudnnshim::loader
