// Has patchelf give a program or library one more folder to search.
#pragma once

#include <string>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Each text starts with $ORIGIN.
struct Edit {
  // Less what the file has already.
  [[nodiscard]] Edit still_lacking_in(const os::Path& file) const;
  [[nodiscard]] bool is_empty() const { return folders.empty() && libraries.empty(); }

  std::vector<std::string> folders;    // After its own.
  std::vector<std::string> libraries;  // Linked before its own.
};

// The one that our wheel has brought, or else the system's. Empty if there is none.
os::Path find_patchelf();

// Empty if there is none.
std::string obstacle_to_editing(const os::Path& file);

// Throws with the reason.
void apply(const Edit& edit, const os::Path& patchelf, const os::Path& copy);

// The private folders that an edit has made it search.
std::vector<os::Path> private_folders_of(const os::Path& file);

}  // namespace cudnnshim::cli
