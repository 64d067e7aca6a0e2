#include "loader/choice.h"

#include <algorithm>
#include <numeric>

#include "loader/search.h"

namespace cudnnshim::loader {
namespace {

// The first of these in which two installs differ decides, and the lower number wins.
struct Criterion {
  int number;
  const char* merit;

  friend bool operator==(Criterion a, Criterion b) { return a.number == b.number; }
  friend auto operator<=>(Criterion a, Criterion b) { return a.number <=> b.number; }
};

using Rank = std::vector<Criterion>;

Criterion prefer(bool has_it, const char* merit) { return {has_it ? 0 : 1, merit}; }

Rank rank_of(const Install& install, bool is_clients, const Needs& needs) {
  const Fit fit = fit_of(install.gpu_code, needs.gpus);
  const bool is_own_major = install.major == needs.level;
  const bool is_whole = install.faults.empty();
  const std::vector<int> majors = majors_for(needs.level);
  const int cuda = install.gpu_code.cuda_major;
  return {
      prefer(is_own_major && install.is_loaded, "is of the level's major and loaded already"),
      prefer(is_clients && is_whole && fit == Fit::native, "is the client's own, and usable"),
      prefer(fit < Fit::driver_too_old, "can run on this GPU and driver"),
      prefer(is_whole && !install.is_jit_edition, "is complete"),
      prefer(is_whole, "has no part missing or damaged"),
      prefer(install.major >= needs.level, "is not older than the level"),
      prefer(fit == Fit::native, "has machine code for every GPU"),
      // Without a driver, cuBLAS is never reached.
      prefer(install.missing_cublas.empty() || needs.gpus.cuda_major == 0 ||
                 install.standing == os::Standing::shipped || install.is_loaded,
             "has its cuBLAS"),
      {install.entry, "is earlier in CUDNNSHIM_PATH"},
      prefer(is_own_major, "is of the level's major"),
      prefer(install.is_loaded, "is loaded already"),
      prefer(install.standing == os::Standing::shipped, "came with the client"),
      prefer(cuda != 0 && cuda == needs.client_cuda_major, "is for the client's CUDA major"),
      {static_cast<int>(std::ranges::find(majors, install.major) - majors.begin()),
       "is of a newer major"},
  };
}

std::string advantage(const Rank& better, const Rank& worse) {
  const auto difference = std::ranges::mismatch(better, worse).in1;
  return difference != better.end() ? difference->merit : "was found first";
}

}  // namespace

std::vector<Candidate> rank_installs(std::vector<Install> installs, const Needs& needs) {
  // What the client ships, or would have got without the shim.
  const auto clients = std::ranges::find_if(installs, [&](const Install& install) {
    return install.major == needs.level && install.standing != os::Standing::elsewhere;
  });
  std::vector<Rank> ranks;
  for (auto install = installs.begin(); install != installs.end(); ++install) {
    ranks.push_back(rank_of(*install, install == clients, needs));
  }
  std::vector<size_t> order(installs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return ranks[a] < ranks[b]; });

  std::vector<Candidate> candidates;
  for (const size_t i : order) {
    const std::string verdict = i != order[0]
                                    ? "the chosen one " + advantage(ranks[order[0]], ranks[i])
                                : order.size() == 1 ? "it is the only one"
                                                    : "it " + advantage(ranks[i], ranks[order[1]]);
    candidates.push_back({std::move(installs[i]), verdict});
  }
  return candidates;
}

}  // namespace cudnnshim::loader
