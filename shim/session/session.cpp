#include "shim/backend.h"

#include <spdlog/fmt/fmt.h>

#include <utility>

#include "loader/selection.h"
#include "shim/failure.h"
#include "shim/guard/guard.h"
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
  std::string account;
  std::string description;
  OtherVersions versions;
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

size_t ask(const loader::Backend& backend, const char* function) {
  const os::Code code = backend.find(function);
  return code != nullptr ? reinterpret_cast<size_t (*)()>(code)() : 0;
}

Outcome& outcome() {
  return published.get([] {
    const Loading while_loading;
    const bool is_guarded = settings().guard != GuardMode::off;
    const loader::Request request{level(), settings().path,
                                  is_guarded ? guard::fatal_imports() : std::span<os::Import>(),
                                  &log_failed_part};
    auto made = std::make_unique<Outcome>();
    const loader::Backend* backend = made->backend = load_backend(request, made->report);
    if (backend == nullptr) {
      made->account = nothing_usable(made->report);
      return made;
    }
    made->account = choice_explained(made->report, *backend);
    made->description = backend->install().description();
    // Now, because they must still be answered after a crash.
    made->versions.cudart = ask(*backend, "cudnnGetCudartVersion");
    if (backend->install().major >= 8)
      made->versions.max_device = ask(*backend, "cudnnGetMaxDeviceVersion");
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
      log(LogLevel::error, loaded.account);
    }
  }
  return loaded.backend;
}

bool is_loading_backend() { return loading; }

const std::string& backend_account() { return outcome().account; }

const std::string& backend_description() { return outcome().description; }

OtherVersions other_versions() { return outcome().versions; }

os::Code backend_function(const char* name) {
  const loader::Backend& loaded = *backend();
  const Loading while_loading;
  if (const os::Code code = loaded.find(name)) return code;
  const std::string problems = listed_problems(loaded);
  refuse(fmt::format("{}{} does not provide {}{}. Install a complete, current cuDNN.",
                     loaded.install().is_jit_edition ? "the JIT edition of " : "",
                     backend_description(), name, problems.empty() ? "" : " (" + problems + ')'));
}

Version reported_version() {
  if (backend() == nullptr) return {};
  const std::optional<Version>& wanted = settings().version;
  if (wanted && wanted->major == level()) return *wanted;
  if (backend_major() == level()) return backend()->version();
  return backend_major() > level() ? level_release() : Version{level(), 0, 0};
}

}  // namespace cudnnshim
