// What a watched process has shown, in the terms of a target.
#pragma once

#include "loader/cli/target/target.h"
#include "loader/os/watch.h"

namespace cudnnshim::cli {

using WatchedRequest = os::WatchedProcess::Request;

// What we load, for the program or for ourselves, is not the program's doing.
bool is_ours(const os::Path& file);

loader::Process process_seen(const os::WatchedProcess& watched);

// To the client that has asked, which may be a new one, if it is for one of NVIDIA's libraries.
// Returns whether that was news.
bool add_request(const os::WatchedProcess& process, const WatchedRequest& request, Target& target);

void add_clashes(const os::WatchedProcess& process, Target& target);

}  // namespace cudnnshim::cli
