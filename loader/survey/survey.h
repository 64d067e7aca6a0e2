// Which real cuDNN the shim would run on for one client, and all that was seen on the way.
#pragma once

#include "loader/choose/decide.h"
#include "loader/find/search.h"

namespace cudnnshim::loader {

struct Survey {
  // `only` is CUDNNSHIM_PATH. When it has entries, they are the only candidates. `gpus` stands for
  // this machine's. A quick one ends at the client's own cuDNN, if no other could come before it.
  Survey(int level, const std::vector<os::Path>& only, const Host& host, const Gpus* gpus = nullptr,
         bool is_quick = false);

  [[nodiscard]] const Installation* best() const {
    return candidates.empty() ? nullptr : &candidates.front().installation;
  }

  Needs needs;
  Search search;
  std::vector<Candidate> candidates;  // Best first.
  std::vector<std::string> dropped;   // A message for each noted choice that is not followed.
};

}  // namespace cudnnshim::loader
