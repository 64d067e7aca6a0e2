#include "shim/backend.h"

#include <spdlog/fmt/fmt.h>

#include <utility>

#include "loader/selection.h"
#include "shim/failure.h"
#include "shim/level.h"
#include "shim/load_log.h"
#include "shim/log.h"
#include "shim/published.h"
#include "shim/readiness.h"

namespace cudnnshim {
namespace {

struct Outcome {
  loader::Report report;
  const loader::Backend* backend = nullptr;
  std::string problem;
  std::atomic<bool> is_announced{false};
};

constinit Published<Outcome> published;
thread_local bool loading = false;

// A part's constructor may call cuDNN, and reach us.
class Loading {
 public:
  Loading() : was_loading_(std::exchange(loading, true)) {}
  Loading(const Loading&) = delete;
  Loading& operator=(const Loading&) = delete;
  ~Loading() { loading = was_loading_; }

 private:
  bool was_loading_;
};

Outcome& outcome() {
  return published.get([] {
    const Loading while_loading;
    auto made = std::make_unique<Outcome>();
    made->backend = load_backend({level(), settings().path, {}, &log_failed_part}, made->report);
    if (made->backend == nullptr) made->problem = nothing_usable(made->report);
    return made;
  });
}

}  // namespace

const loader::Backend* backend_quietly() { return outcome().backend; }

const loader::Backend* backend() {
  Outcome& loaded = outcome();
  if (!loaded.is_announced.load(std::memory_order_relaxed) && !loaded.is_announced.exchange(true)) {
    if (loaded.backend != nullptr) {
      log_choice(loaded.report, *loaded.backend);
    } else {
      log(LogLevel::error, loaded.problem);
    }
  }
  return loaded.backend;
}

bool is_loading_backend() { return loading; }

const std::string& backend_problem() { return outcome().problem; }

os::Code backend_function(const char* name) {
  const loader::Backend& loaded = *backend();
  const Loading while_loading;
  if (const os::Code code = loaded.find(name)) return code;
  const std::string problems = listed_problems(loaded);
  refuse(fmt::format("{}{} does not provide {}{}. Install a complete, current cuDNN.",
                     loaded.install().is_jit_edition ? "the JIT edition of " : "",
                     loaded.install().description(), name,
                     problems.empty() ? "" : " (" + problems + ')'));
}

Version reported_version() {
  if (backend() == nullptr) return {};
  const std::optional<Version>& wanted = settings().version;
  if (wanted && wanted->major == level()) return *wanted;
  if (backend_major() == level()) return backend()->version();
  return backend_major() > level() ? level_release() : Version{level(), 0, 0};
}

}  // namespace cudnnshim
