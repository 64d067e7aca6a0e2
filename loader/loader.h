// The loader's way in: find, choose, load. It prints nothing itself.
#pragma once

#include "loader/choose/ranking.h"
#include "loader/find/search.h"
#include "loader/load/backend.h"

namespace cudnnshim::loader {

// All that was seen on the way to a choice.
struct Survey {
  // `only` is CUDNNSHIM_PATH. When it has entries, they are the only candidates.
  // `gpus` stands for this machine's.
  Survey(int level, const std::vector<os::Path>& only, const Host& host,
         const Gpus* gpus = nullptr);

  [[nodiscard]] const Installation* best() const {
    return candidates.empty() ? nullptr : &candidates.front().installation;
  }

  int level;
  Search search;
  std::vector<Candidate> candidates;  // Best first.
};

// The best that loads, for the life of the process. Null when none does.
const Backend* load_backend(Survey& survey, const Host& host, const Hooks& hooks = {});

}  // namespace cudnnshim::loader
