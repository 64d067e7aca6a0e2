// How one client's supplies can reach it, however it is started, and nothing else.
#pragma once

#include <map>

#include "loader/cli/target/supplies.h"

namespace cudnnshim::cli {

struct Route {
  struct Placement {
    const Supply* supply;
    os::Path file;
    bool must_come_first = false;  // A search would end before it, or not lead to it.
    os::Path editor{};             // The file that is edited for it.
  };

  // Where the client's copy of the shim lies or will lie. Empty if it gets none from us.
  os::Path home{};
  std::vector<Placement> placements{};
  os::Path private_folder{};  // For all that is not put into a folder which the client searches.
  std::vector<os::Path> edited{};  // Those that are made to search it.
  os::Path hooked{};               // Or else the site-packages whose import hook gives it.
  std::string obstacle{};          // Why it cannot be done.
};

// `is_everywhere`: the shim may take the place of a cuDNN that other packages use too. It points
// into the supplies.
Route route_for(const ClientSupplies& client, const Target& target, const os::Path& root,
                bool is_everywhere, bool has_editor);

}  // namespace cudnnshim::cli
