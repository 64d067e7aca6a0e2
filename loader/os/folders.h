// Looking into folders and small files. What cannot be read is empty.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace cudnnshim {

bool is_there(const std::filesystem::path& path);

// Also true for a link that leads nowhere.
bool has_entry(const std::filesystem::path& path);

// By their names alone. A folder is inside itself.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);

// Whether they are one file or folder, under whatever names.
bool is_same(const std::filesystem::path& a, const std::filesystem::path& b);

// Whether anyone may add files to it, as to /tmp.
bool is_open_to_strangers(const std::filesystem::path& folder);

// Made absolute from the working folder in which this code was loaded.
std::filesystem::path from_start(const std::filesystem::path& path);

// With the home folder for a leading ~, which a shell leaves as it is inside quotes.
std::filesystem::path with_home(const std::filesystem::path& typed);

// The paths in a list that someone has typed, each absolute.
std::vector<std::filesystem::path> typed_paths(std::string_view list);
std::vector<std::filesystem::path> paths_in_variable(const char* name);

// Empty for anything but a regular file: a FIFO would never end.
std::string text_of(const std::filesystem::path& file);

// The entries whose names start so, sorted.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                              std::string_view start = {});

// Those in which a version follows, such as "v9.10" for "v". The newest is first.
std::vector<std::filesystem::path> numbered_folders(const std::filesystem::path& folder,
                                                    std::string_view start);

}  // namespace cudnnshim
