// All that the project needs from the operating system. One file per system implements it.
#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudnnshim::os {

using Path = std::filesystem::path;
using Code = void (*)();

struct Place {
  Path path;
  std::string source;  // Why it is searched, for messages.
};

// A library that stays loaded for the life of the process.
struct Module {
  void* handle = nullptr;
  std::string error;  // Set when the handle is null.
};

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

// UTF-8. Nothing is set in a privileged process.
std::optional<std::string> environment(const char* name);

int process_id();
std::FILE* open_for_append(const Path& file);

Module load(const Path& absolute_file);
// The library of that name, if the process has it already. It loads nothing.
Module loaded(const std::string& name);
Path path_of(const Module& module);
Code symbol(const Module& module, const char* name);

// The folder of the library that this code is in.
Path own_folder();
// The folders in which the system looks for a library, in its order, without the working folder.
std::vector<Place> search_path();
// Folders that often hold cuDNN without being on the search path.
std::vector<Place> usual_places();

}  // namespace cudnnshim::os
