// The store, where `cudnnshim fix` keeps what it has fetched. Each entry is laid out as pip's
// --target leaves one of NVIDIA's wheels.
#pragma once

#include <string_view>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::loader {

inline constexpr const char* store_variable = "CUDNNSHIM_STORE";
inline constexpr std::string_view store_entry_start = "nvidia-";

// Empty where there is no home folder, or where strangers could add to the store.
os::Path store_folder();

std::vector<os::Path> store_entries();

}  // namespace cudnnshim::loader
