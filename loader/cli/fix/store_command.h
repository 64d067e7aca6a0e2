// `cudnnshim store`, which lists the store, and its `remove` and `clear`.
#pragma once

#include <string>
#include <vector>

namespace cudnnshim::cli {

void list_store();
// With no names, all entries.
void clear_store(const std::vector<std::string>& names, bool only_unused);

}  // namespace cudnnshim::cli
