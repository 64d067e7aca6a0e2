#include "loader/selection.h"

#include <map>
#include <memory>

#include "loader/choice.h"
#include "loader/redirect.h"
#include "loader/search.h"

namespace cudnnshim::loader {
namespace {

void inspect_all(std::vector<Install>& installs, const Surroundings& surroundings,
                 const Dependencies& dependencies) {
  // Every part of every install needs the same few names, and the path may be long.
  std::map<std::string, bool> is_elsewhere;
  const IsAvailable is_available = [&](const std::string& name, const os::Path& folder) {
    const auto [known, is_new] = is_elsewhere.try_emplace(name);
    if (is_new) {
      known->second =
          surroundings.loaded_as(name) != nullptr || dependencies.locate_elsewhere(name);
    }
    return known->second || Dependencies::locate_beside(name, folder);
  };
  for (Install& install : installs) inspect(install, is_available);
}

}  // namespace

void survey(const Request& request, const Surroundings& surroundings,
            const Dependencies& dependencies, Report& report) {
  std::vector<Install> installs = find_installs(request, surroundings, report);
  inspect_all(installs, surroundings, dependencies);
  // Asking the driver takes longer than all the rest, so it is left when there is no choice.
  const Needs needs{request.level, surroundings.client_cuda_major,
                    installs.size() > 1 ? query_gpus(dependencies) : Gpus{}};
  report.candidates = rank_installs(std::move(installs), needs);
}

const Backend* load_backend(const Request& request, Report& report) {
  const Surroundings surroundings = Surroundings::of_this_process();
  const Dependencies dependencies(surroundings);
  survey(request, surroundings, dependencies, report);
  for (const Candidate& candidate : report.candidates) {
    try {
      auto backend = std::make_unique<Backend>(candidate.install, dependencies, request);
      serve_own_loads(*backend, surroundings);
      return backend.release();
    } catch (const BadFile& problem) {
      report.passed_over.push_back({candidate.install.base, problem.what()});
    }
  }
  return nullptr;
}

}  // namespace cudnnshim::loader
