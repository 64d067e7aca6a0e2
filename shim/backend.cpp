#include "shim/backend.h"

#include <spdlog/fmt/fmt.h>

#include <atomic>
#include <memory>

#include "loader/text.h"
#include "shim/failure.h"
#include "shim/level.h"
#include "shim/log.h"

namespace cudnnshim {
namespace {

struct Outcome {
  loader::Report report;
  std::optional<loader::Backend> backend;
  std::string problem;
};

std::atomic<const Outcome*> published{nullptr};
thread_local bool loading = false;

std::string described(const loader::Backend& backend) {
  const Version version = Version::decode(backend.version());
  return fmt::format("cuDNN {}.{}.{} at {}", version.major, version.minor, version.patch,
                     to_text(backend.install().front));
}

std::string nothing_usable(const loader::Report& report) {
  std::string message =
      fmt::format("found no usable cuDNN for level {}, so calls return NOT_INITIALIZED.", level());
  for (const os::Place& place : report.searched) {
    message += fmt::format("\n  looked in {} ({})", to_text(place.path), place.source);
  }
  for (const loader::Problem& problem : report.passed_over) {
    message += fmt::format("\n  passed over {}: {}", to_text(problem.file), problem.reason);
  }
  return message +
         "\n  Install cuDNN 9, for example with `pip install nvidia-cudnn-cu12`, and set "
         "CUDNNSHIM_PATH to the folder that holds its libraries.";
}

void log_choice(const loader::Report& report, const loader::Backend& chosen) {
  for (const os::Place& place : report.searched) {
    log(LogLevel::debug, fmt::format("looked in {} ({})", to_text(place.path), place.source));
  }
  for (const loader::Problem& problem : report.passed_over) {
    log(LogLevel::debug, fmt::format("passed over {}: {}", to_text(problem.file), problem.reason));
  }
  log(LogLevel::info,
      fmt::format("level {} runs on {} ({})", level(), described(chosen), chosen.install().source));
  for (const loader::Problem& part : chosen.failed_parts()) {
    log(LogLevel::info, fmt::format("{} did not load: {}", to_text(part.file), part.reason));
  }
  if (!chosen.displaced().empty() && !settings().path.empty()) {
    log(LogLevel::warn,
        fmt::format("CUDNNSHIM_PATH names {}, but {} is loaded already and is used, because two "
                    "installs of one major cannot share a process",
                    to_text(chosen.displaced()), described(chosen)));
  }
  if (chosen.install().major < level()) {
    log(LogLevel::warn, fmt::format("level {0} runs on the older {1}: what is new in {0} returns "
                                    "NOT_SUPPORTED. Install cuDNN {0}.",
                                    level(), described(chosen)));
  }
}

std::unique_ptr<Outcome> load() {
  struct Loading {
    Loading() { loading = true; }
    ~Loading() { loading = false; }
  } const while_loading;

  auto outcome = std::make_unique<Outcome>();
  outcome->backend = loader::Backend::load({level(), settings().path}, outcome->report);
  if (!outcome->backend) outcome->problem = nothing_usable(outcome->report);
  return outcome;
}

// Racing threads all load, which is harmless, and one result is kept. A lock could deadlock with
// the system's own, which a thread holds while it calls us from a library's constructor.
const Outcome& outcome() {
  const Outcome* first = published.load(std::memory_order_acquire);
  if (first != nullptr) return *first;
  std::unique_ptr<Outcome> ours = load();
  if (!published.compare_exchange_strong(first, ours.get())) return *first;

  const Outcome& kept = *ours.release();
  if (kept.backend) {
    log_choice(kept.report, *kept.backend);
  } else {
    log(LogLevel::error, kept.problem);
  }
  return kept;
}

}  // namespace

const loader::Backend* backend() {
  const auto& loaded = outcome().backend;
  return loaded ? &*loaded : nullptr;
}

bool is_loading_backend() { return loading; }

const std::string& backend_problem() { return outcome().problem; }

os::Code backend_function(const char* name) {
  if (const os::Code code = backend()->find(name)) return code;
  std::string reason = fmt::format("{} does not provide {}", described(*backend()), name);
  for (const loader::Problem& part : backend()->failed_parts()) {
    reason += fmt::format("; {} did not load: {}", to_text(part.file), part.reason);
  }
  refuse(reason + ". Install a complete, current cuDNN.");
}

Version reported_version() {
  if (backend() == nullptr) return {};
  const std::optional<Version>& wanted = settings().version;
  if (wanted && wanted->major == level()) return *wanted;
  if (backend_major() == level()) return Version::decode(backend()->version());
  return backend_major() > level() ? level_release() : Version{level(), 0, 0};
}

}  // namespace cudnnshim
