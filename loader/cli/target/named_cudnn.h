// A cuDNN that the user names, by its path or its release.
#pragma once

#include "loader/choose/decide.h"
#include "loader/places/python.h"

namespace cudnnshim::cli {

// Throws UsageError for what is neither. A file or folder of that name comes first.
loader::Wish wish_in(const std::string& typed);

// For CUDNNSHIM_PATH: that path, or each installation of that release, the newest first. Throws if
// the machine has none.
std::vector<os::Path> cudnns_named(const std::string& typed, const loader::Python& python = {});

// For this process and its children.
void use_cudnns(const std::vector<os::Path>& paths);

}  // namespace cudnnshim::cli
