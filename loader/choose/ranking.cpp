#include "loader/choose/ranking.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace cudnnshim::loader {
namespace {

struct Contender {
  const Installation& it;
  const Needs& needs;
  Fit fit = fit_of(it.gpu_code, needs.gpus);
  bool is_own_major = it.major == needs.level;
  bool is_whole = it.faults.empty();
  bool is_accepted = loader::is_accepted(it, needs.level, needs.accepted);
};

struct Criterion {
  const char* merit;
  int (*score)(const Contender&);
};

using C = const Contender&;

// The first of these in which two installations differ decides, and the higher score wins.
constexpr auto criteria = std::to_array<Criterion>({
    {"is the major that the program was built for, and loaded already",
     [](C c) -> int { return c.is_own_major && c.it.is_loaded; }},
    {"is the program's own, and usable",
     [](C c) -> int {
       return c.it.is_todays && c.is_whole && c.is_accepted && c.fit == Fit::native;
     }},
    {"can run on this GPU and driver", [](C c) -> int { return c.fit < Fit::driver_too_old; }},
    {"is a version that the program accepts", [](C c) -> int { return c.is_accepted; }},
    {"is complete", [](C c) -> int { return c.is_whole && !c.it.is_jit_edition; }},
    {"has no file missing or damaged", [](C c) -> int { return c.is_whole; }},
    {"is not too old for the program", [](C c) -> int { return c.it.major >= c.needs.level; }},
    {"has machine code for every GPU", [](C c) -> int { return c.fit == Fit::native; }},
    // Without a driver, cuBLAS is never reached.
    {"has its cuBLAS",
     [](C c) -> int {
       return c.it.missing_cublas.empty() || c.needs.gpus.cuda_major == 0 ||
              (c.it.is_shipped && c.is_own_major) || c.it.is_loaded;
     }},
    {"is earlier in CUDNNSHIM_PATH", [](C c) { return -c.it.entry; }},
    {"is the major that the program was built for", [](C c) -> int { return c.is_own_major; }},
    {"is loaded already", [](C c) -> int { return c.it.is_loaded; }},
    {"came with the program", [](C c) -> int { return c.it.is_shipped; }},
    {"is for the program's CUDA major",
     [](C c) -> int {
       return c.needs.cuda_major != 0 && c.it.gpu_code.cuda_major == c.needs.cuda_major;
     }},
    {"is of a newer major", [](C c) { return c.it.major; }},
});

using Scores = std::array<int, criteria.size()>;

std::string advantage(const Scores& better, const Scores& worse) {
  const auto index = std::ranges::mismatch(better, worse).in1 - better.begin();
  return index != std::ssize(criteria) ? criteria[index].merit : "was found first";
}

}  // namespace

bool is_accepted(const Installation& cudnn, int level, const std::optional<Accepted>& accepted) {
  if (!accepted || accepted->oldest.major != level) return true;
  // On another major the client is told the level's last release.
  if (cudnn.major != level) return !accepted->is_only_that_minor;
  return !cudnn.version || accepted->admits(*cudnn.version);
}

std::vector<Candidate> ranked(std::vector<Installation> installations, const Needs& needs) {
  std::vector<Scores> scores(installations.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    const Contender contender{installations[i], needs};
    std::ranges::transform(criteria, scores[i].begin(),
                           [&](const Criterion& criterion) { return criterion.score(contender); });
  }
  std::vector<size_t> order(installations.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return scores[a] > scores[b]; });

  std::vector<Candidate> candidates;
  for (const size_t i : order) {
    const std::string verdict =
        i != order[0]       ? "the chosen one " + advantage(scores[order[0]], scores[i])
        : order.size() == 1 ? "it is the only one"
                            : "it " + advantage(scores[i], scores[order[1]]);
    candidates.push_back({std::move(installations[i]), verdict});
  }
  return candidates;
}

}  // namespace cudnnshim::loader
