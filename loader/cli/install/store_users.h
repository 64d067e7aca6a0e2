// Which targets use the store's entries. docs/install.md gives the format of the list.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "loader/os/os.h"

namespace cudnnshim::cli {

// Those into which any of the paths leads.
std::set<os::Path> store_entries_with(std::vector<os::Path> paths);

// Nothing is noted where there is no store, or in one that is another user's.
void note_store_user(const os::Path& root);
// All users of such an entry are known. Those of one that was there before are not.
void note_new_entry(const os::Path& entry);

// When the last entry is gone.
void forget_store_users();

struct StoreUsers {
  // Looks into each noted target, since it may have been changed or deleted since.
  StoreUsers();

  [[nodiscard]] bool is_unused(const os::Path& entry) const {
    return known.contains(entry) && !roots.contains(entry);
  }

  std::map<os::Path, std::set<os::Path>> roots;  // By entry.
  std::set<os::Path> known;
};

}  // namespace cudnnshim::cli
