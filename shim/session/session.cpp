#include "shim/session/session.h"

#include <spdlog/fmt/fmt.h>

#include <utility>

#include "loader/load/load.h"
#include "loader/os/thread.h"
#include "shim/base/failure.h"
#include "shim/base/lazy.h"
#include "shim/base/level.h"
#include "shim/base/log.h"
#include "shim/guard/crash.h"
#include "shim/guard/guard.h"
#include "shim/session/load_messages.h"
#include "shim/session/usability.h"

namespace cudnnshim {
namespace {

struct Outcome {
  explicit Outcome(loader::Survey survey) : survey(std::move(survey)) {}

  loader::Survey survey;
  const loader::Backend* backend = nullptr;
  std::string account;
  std::string description;
  OtherVersions versions;
  std::optional<Version> remembered_version;
  std::atomic<bool> is_announced{false};
};

constinit Lazy<Outcome> loaded_outcome;
constinit std::atomic<const void*> first_caller{nullptr};
thread_local bool loading = false;

// A part's constructor may call cuDNN, and reach us.
class Loading {
 public:
  Loading() : was_loading_(std::exchange(loading, true)) {}
  Loading(const Loading&) = delete;
  Loading& operator=(const Loading&) = delete;
  ~Loading() { loading = was_loading_; }

 private:
  os::OwnWork own_work_;
  bool was_loading_;
};

size_t ask(const loader::Backend& backend, const char* function) {
  const os::Code code = backend.find(function);
  return code != nullptr ? reinterpret_cast<size_t (*)()>(code)() : 0;
}

Outcome& outcome() {
  return loaded_outcome.get([] {
    const Loading while_loading;
    const bool is_guarded = settings().guard != GuardMode::off;
    const loader::Host host = loader::Host::of_this_process(level(), first_caller);
    const loader::Hooks hooks{is_guarded ? guard::fatal_imports() : std::span<os::Import>(),
                              &log_failed_part};
    // The log tells of every other cuDNN, and one that does not load has the others tried.
    const bool is_quick = settings().log > LogLevel::info;
    auto made = std::make_unique<Outcome>(
        loader::Survey(level(), settings().path, host, nullptr, is_quick));
    const loader::Backend* backend = load_backend(made->survey, host, hooks);
    if (backend == nullptr && is_quick && made->survey.best() != nullptr) {
      made->survey = loader::Survey(level(), settings().path, host);
      backend = load_backend(made->survey, host, hooks);
    }
    made->backend = backend;
    if (const auto& noted = host.remembered.versions; noted.contains(level())) {
      made->remembered_version = noted.at(level());
    }
    if (backend == nullptr) {
      made->account = nothing_usable(made->survey);
      return made;
    }
    made->account = choice_explained(made->survey, *backend);
    made->description = backend->installation().description();
    // Now, because they must still be answered after a crash.
    made->versions.cudart = ask(*backend, "cudnnGetCudartVersion");
    if (backend->installation().major >= 8)
      made->versions.max_device = ask(*backend, "cudnnGetMaxDeviceVersion");
    return made;
  });
}

}  // namespace

void note_caller(const void* address) {
  const void* none = nullptr;
  first_caller.compare_exchange_strong(none, address);
}

const loader::Backend* backend_quietly() { return outcome().backend; }

const loader::Backend* backend() {
  Outcome& loaded = outcome();
  if (!loaded.is_announced.load(std::memory_order_relaxed) && !loaded.is_announced.exchange(true)) {
    log_search(loaded.survey.search);
    if (loaded.backend != nullptr) {
      guard::name_suspect(loaded.description.c_str());
      log_choice(loaded.survey, *loaded.backend);
    } else {
      log(LogLevel::error, loaded.account);
    }
  }
  return loaded.backend;
}

bool is_loading_backend() { return loading; }

const std::string& backend_account() { return outcome().account; }

OtherVersions other_versions() { return outcome().versions; }

os::Code backend_function(const char* name) {
  const loader::Backend& loaded = *backend();
  const Loading while_loading;
  if (const os::Code code = loaded.find(name)) return code;
  const std::string problems = listed_problems(loaded);
  throw Unavailable(
      CUDNN_STATUS_NOT_SUPPORTED,
      fmt::format("{}{} does not provide {}{}. Install a complete, current cuDNN.",
                  loaded.installation().is_jit_edition ? "the JIT edition of " : "",
                  outcome().description, name, problems.empty() ? "" : " (" + problems + ')'));
}

Version reported_version() {
  if (backend() == nullptr) return {};
  const std::optional<Version>& wanted = settings().version;
  if (wanted && wanted->major == level()) return *wanted;
  if (const auto& noted = outcome().remembered_version) return *noted;
  if (backend_major() == level()) return backend()->version();
  return backend_major() > level() ? level_release() : Version{level(), 0, 0};
}

}  // namespace cudnnshim
