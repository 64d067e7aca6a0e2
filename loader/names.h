// What cuDNN's files are called on this system.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "loader/os.h"

namespace cudnnshim::loader {

inline constexpr std::array backend_majors{9, 8, 7};

inline std::string name_ending(int major) {
  const std::string number = std::to_string(major);
  return os::is_windows ? "64_" + number + ".dll" : ".so." + number;
}

inline constexpr std::string_view name_start = os::is_windows ? "cudnn" : "libcudnn";

inline std::string front_name(int major) { return std::string(name_start) + name_ending(major); }

// The file that has cudnnCreate, and that every other part needs. cuDNN 7 is a single file.
inline std::string base_name(int major) {
  const char* part = major == 7 ? "" : major == 8 ? "_ops_infer" : "_graph";
  return std::string(name_start) + part + name_ending(major);
}

inline bool is_part_name(std::string_view name, int major) {
  return name.starts_with(std::string(name_start) + '_') && name.ends_with(name_ending(major));
}

}  // namespace cudnnshim::loader
