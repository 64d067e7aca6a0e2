#include "loader/survey/survey.h"

#include <utility>

#include "loader/os/conventions.h"
#include "loader/os/text.h"

namespace cudnnshim::loader {
namespace {

// Returns whether the best comes first whatever else the machine has.
bool choose_among(Survey& survey) {
  Situation situation{Situation::Kind::cudnn, {}, survey.needs};
  situation.installations = survey.search.installations;
  Supply supply = decide(situation, {Policy::Purpose::backend});
  survey.candidates = std::move(supply.cudnns);
  return supply.kind == Supply::Kind::keep;
}

// The GPU, the framework or the folder may have changed since it was noted. Empty if it serves.
std::string obstacle_to_noted(const Survey& survey) {
  const Installation* best = survey.best();
  const auto told = [](const Problem& it) { return to_text(it.file) + ": " + it.reason; };
  if (best == nullptr) {
    const std::vector<Problem>& others = survey.search.passed_over;
    return others.empty() ? "no cuDNN is there" : told(others.back());
  }
  if (!best->faults.empty()) return told(best->faults[0]);
  if (!is_accepted(*best, survey.needs.level, survey.needs.accepted))
    return "the program requires another version";
  const std::string misfit = explain_misfit(best->gpu_code, survey.needs.gpus);
  return misfit.empty() ? "" : "it " + misfit;
}

}  // namespace

Survey::Survey(int level, const std::vector<os::Path>& only, const Host& host, const Gpus* gpus,
               bool is_quick)
    : needs{level, host.cuda_major, host.accepted, gpus != nullptr ? *gpus : Gpus{}},
      dropped(host.remembered.unread) {
  // Asking the driver takes longer than all the rest, so it is left when there is no choice.
  bool knows_gpus = gpus != nullptr;
  const auto ask_driver = [&] {
    if (!std::exchange(knows_gpus, true)) needs.gpus = query_gpus();
  };
  const auto noted = host.remembered.cudnn.find(level);
  if (only.empty() && noted != host.remembered.cudnn.end()) {
    ask_driver();
    search = find_installations(level, noted->second, host);
    choose_among(*this);
    for (Candidate& each : candidates) each.installation.found_in.origin = os::Origin::remembered;
    const std::string obstacle = obstacle_to_noted(*this);
    if (obstacle.empty()) return;
    dropped.push_back(std::string(remembered_name) + " names " + to_text(noted->second[0]) +
                      ", which cannot be used (" + obstacle +
                      "). To choose another, run `cudnnshim install --cudnn PATH`");
  }
  if (is_quick && only.empty()) {
    search = find_installations(level, {}, host, Extent::own);
    bool is_settled = choose_among(*this);
    if (is_settled && !best()->is_loaded && driver_library(os::nvml_name) &&
        find_installations(level, {}, host, Extent::listed).installations.size() > 1) {
      ask_driver();
      is_settled = choose_among(*this);
    }
    if (is_settled) return;
  }
  search = find_installations(level, only, host);
  if (search.installations.size() > 1) ask_driver();
  choose_among(*this);
}

}  // namespace cudnnshim::loader
