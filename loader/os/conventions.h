// What this system calls things, and what its libraries can do.
#pragma once

#include <string>
#include <string_view>

#include "loader/os/os.h"

namespace cudnnshim::os {

// For a table that has a column for each system.
template <class Value>
constexpr Value by_system(Value on_linux, Value on_windows) {
  return is_windows ? on_windows : on_linux;
}

enum class Format { elf, pe };
inline constexpr Format format = by_system(Format::elf, Format::pe);

// "libcublas.so.12" or "cublas64_12.dll".
inline constexpr std::string_view library_start = is_windows ? "" : "lib";
inline constexpr std::string_view version_mark = is_windows ? "64_" : ".so.";
inline constexpr std::string_view library_ending = is_windows ? ".dll" : "";

inline constexpr const char* driver_name = is_windows ? "nvcuda.dll" : "libcuda.so.1";
inline constexpr const char* nvml_name = is_windows ? "nvml.dll" : "libnvidia-ml.so.1";
inline constexpr const char* library_folder = is_windows ? "bin" : "lib";
inline constexpr const char* search_variable = is_windows ? "PATH" : "LD_LIBRARY_PATH";
inline constexpr const char* home_variable = is_windows ? "USERPROFILE" : "HOME";
inline constexpr const char* list_separator = is_windows ? ";" : ":";

// A file can name folders in which its libraries are looked for: an RPATH or a RUNPATH.
inline constexpr bool has_rpaths = !is_windows;
// A library also goes by a name with no version, such as libcudnn.so.
inline constexpr bool has_bare_names = !is_windows;
// Anyone may make a symbolic link.
inline constexpr bool has_symbolic_links = !is_windows;
// The system has no zlib, so the shim brings one.
inline constexpr bool lacks_zlib = is_windows;

#ifdef __aarch64__
inline constexpr bool is_on_arm = true;
#else
inline constexpr bool is_on_arm = false;
#endif

// The same for all spellings that the system takes for one name.
std::string name_key(std::string_view name);

// Whether a file of that name is meant to be a library, or on Windows also a program.
bool has_binary_name(std::string_view name);

}  // namespace cudnnshim::os
