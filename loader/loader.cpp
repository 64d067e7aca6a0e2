#include "loader/loader.h"

#include <memory>

#include "loader/load/redirect.h"

namespace cudnnshim::loader {

namespace {

void search_and_rank(Survey& survey, const std::vector<os::Path>& only, const Host& host,
                     const Gpus* gpus) {
  survey.search = find_installations(survey.level, only, host);
  // Asking the driver takes longer than all the rest, so it is left when there is no choice.
  const Needs needs{survey.level, host.cuda_major, host.accepted,
                    gpus != nullptr                          ? *gpus
                    : survey.search.installations.size() > 1 ? query_gpus()
                                                             : Gpus{}};
  survey.candidates = ranked(survey.search.installations, needs);
}

// The GPU, the framework or the folder may have changed since it was noted.
bool take_remembered(Survey& survey, const std::vector<os::Path>& noted, const Host& host,
                     const Gpus& gpus) {
  search_and_rank(survey, noted, host, &gpus);
  for (Candidate& each : survey.candidates)
    each.installation.found_in.origin = os::Origin::remembered;
  const Installation* best = survey.best();
  return best != nullptr && best->faults.empty() &&
         is_accepted(*best, survey.level, host.accepted) &&
         fit_of(best->gpu_code, gpus) < Fit::driver_too_old;
}

}  // namespace

Survey::Survey(int level, const std::vector<os::Path>& only, const Host& host, const Gpus* gpus)
    : level(level) {
  const auto noted = only.empty() ? host.remembered.cudnn.find(level) : host.remembered.cudnn.end();
  const bool is_noted = noted != host.remembered.cudnn.end();
  if (is_noted &&
      take_remembered(*this, noted->second, host, gpus != nullptr ? *gpus : query_gpus()))
    return;
  search_and_rank(*this, only, host, gpus);
  if (is_noted) {
    search.passed_over.push_back(
        {noted->second[0], "`cudnnshim install` noted it, but it no longer serves"});
  }
}

const Backend* load_backend(Survey& survey, const Host& host, const Hooks& hooks) {
  const Companions companions(host.system_path, host.order);
  for (const Candidate& candidate : survey.candidates) {
    try {
      auto backend = std::make_unique<Backend>(candidate.installation, companions, hooks);
      serve_own_loads(*backend, host);
      return backend.release();
    } catch (const BadFile& problem) {
      survey.search.passed_over.push_back({candidate.installation.base, problem.what()});
    }
  }
  return nullptr;
}

}  // namespace cudnnshim::loader
