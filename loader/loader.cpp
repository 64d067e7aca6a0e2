#include "loader/loader.h"

#include <memory>

#include "loader/load/redirect.h"

namespace cudnnshim::loader {

Survey::Survey(int level, const std::vector<os::Path>& only, const Host& host, const Gpus* gpus)
    : level(level), search(find_installations(level, only, host)) {
  // Asking the driver takes longer than all the rest, so it is left when there is no choice.
  const Needs needs{level, host.cuda_major, host.accepted,
                    gpus != nullptr                   ? *gpus
                    : search.installations.size() > 1 ? query_gpus()
                                                      : Gpus{}};
  candidates = ranked(search.installations, needs);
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
