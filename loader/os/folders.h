// Looking into folders. What cannot be read is empty.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace cudnnshim {

bool is_there(const std::filesystem::path& path);

// Also true for a link that leads nowhere.
bool has_entry(const std::filesystem::path& path);

// By their names alone. A folder is inside itself.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);

// The entries whose names start so, sorted.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                              std::string_view start = {});

// Those in which a version follows, such as "v9.10" for "v". The newest is first.
std::vector<std::filesystem::path> numbered_folders(const std::filesystem::path& folder,
                                                    std::string_view start);

}  // namespace cudnnshim
