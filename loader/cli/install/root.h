// The one folder in and below which `install` changes a target.
#pragma once

#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

// Whether a Python's prefix is, wherever its clients are. Otherwise `pip --user` may have put them
// elsewhere, as it does for the Microsoft Store's Python.
bool is_own_root(const os::Path& prefix);

// It is canonical. Empty if the target has none.
os::Path install_root(const Target& target);

// Whether the target has all the clients of its root, so that what none of them needs can go.
bool is_whole_root(const Target& target);

// Whether a folder is there, below the root and not through a link that leads out of it.
bool is_within(const os::Path& folder, const os::Path& root);

}  // namespace cudnnshim::cli
