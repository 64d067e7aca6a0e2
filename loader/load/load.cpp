#include "loader/load/load.h"

#include "loader/load/redirect.h"

namespace cudnnshim::loader {

const Backend* load_backend(Survey& survey, const Host& host, const Hooks& hooks) {
  for (const Candidate& candidate : survey.candidates) {
    try {
      auto backend = std::make_unique<Backend>(candidate.installation, host.companions, hooks);
      serve_own_loads(*backend, host);
      return backend.release();
    } catch (const BadFile& problem) {
      survey.search.passed_over.push_back({candidate.installation.base, problem.what()});
    }
  }
  return nullptr;
}

}  // namespace cudnnshim::loader
