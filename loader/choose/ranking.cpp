#include "loader/choose/ranking.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "loader/choose/known_faults.h"

namespace cudnnshim::loader {
namespace {

struct Contender {
  const Installation& it;
  const Needs& needs;
  Fit fit = fit_of(it.gpu_code, needs.gpus);
  bool is_own_major = it.major == needs.level;
  bool is_whole = it.faults.empty();
  bool is_accepted = loader::is_accepted(it, needs.level, needs.accepted);
  // Without a driver, cuBLAS is never reached.
  bool has_cublas = it.missing_cublas.empty() || needs.gpus.cuda_major == 0 ||
                    (it.is_shipped && is_own_major) || it.is_loaded;
  bool is_sound = loader::is_sound(it, needs.gpus);
  bool gives_way = false;  // To a sound one.

  [[nodiscard]] bool can_stand_in_for(const Contender& other) const {
    return is_sound && (has_cublas || !other.has_cublas) && it.entry <= other.it.entry &&
           fit < Fit::driver_too_old && is_whole && is_accepted && it.major >= needs.level;
  }
};

struct Criterion {
  const char* merit;
  int (*score)(const Contender&);
};

using C = const Contender&;

// The first of these in which two installations differ decides, and the higher score wins.
constexpr auto criteria = std::to_array<Criterion>({
    {"is the version that the program was built for, and already loaded",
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
    {"has no known bug", [](C c) -> int { return !c.gives_way; }},
    {"has machine code for every GPU", [](C c) -> int { return c.fit == Fit::native; }},
    {"has its cuBLAS", [](C c) -> int { return c.has_cublas; }},
    {"is earlier in CUDNNSHIM_PATH", [](C c) { return -c.it.entry; }},
    {"is the version that the program was built for", [](C c) -> int { return c.is_own_major; }},
    {"is loaded already", [](C c) -> int { return c.it.is_loaded; }},
    {"came with the program", [](C c) -> int { return c.it.is_shipped; }},
    {"is for the program's CUDA version",
     [](C c) -> int {
       return c.needs.cuda_major != 0 && c.it.gpu_code.cuda_major == c.needs.cuda_major;
     }},
    {"is a newer major version", [](C c) { return c.it.major; }},
});

using Scores = std::array<int, criteria.size()>;

std::string advantage(const Scores& better, const Scores& worse) {
  const auto index = std::ranges::mismatch(better, worse).in1 - better.begin();
  return index != std::ssize(criteria) ? criteria[index].merit : "was found first";
}

}  // namespace

bool is_sound(const Installation& cudnn, const Gpus& gpus) {
  return faults_of(cudnn.version.value_or(Version{}), gpus.architectures).empty();
}

bool is_accepted(const Installation& cudnn, int level, const std::optional<Accepted>& accepted) {
  if (!accepted || accepted->oldest.major != level) return true;
  // On another major the client is told the level's last release.
  if (cudnn.major != level) return !accepted->is_only_that_minor;
  return !cudnn.version || accepted->admits(*cudnn.version);
}

bool is_kept(const Installation& cudnn, const Needs& needs) {
  const Contender contender{cudnn, needs};
  return criteria[0].score(contender) != 0 || criteria[1].score(contender) != 0;
}

std::vector<Candidate> ranked(std::vector<Installation> installations, const Needs& needs) {
  std::vector<Scores> scores(installations.size());
  std::vector<Contender> contenders;
  contenders.reserve(installations.size());
  for (const Installation& each : installations) contenders.push_back({each, needs});
  for (size_t i = 0; i < scores.size(); ++i) {
    Contender& contender = contenders[i];
    contender.gives_way = !contender.is_sound && std::ranges::any_of(contenders, [&](C other) {
      return other.can_stand_in_for(contender);
    });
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
