#include "shim/session/load_messages.h"

#include <spdlog/fmt/fmt.h>

#include "loader/choose/advice.h"
#include "loader/os/text.h"
#include "loader/resolve/origin.h"
#include "shim/base/level.h"
#include "shim/base/log.h"

namespace cudnnshim {
namespace {

std::string skipped(const loader::Problem& problem) {
  return fmt::format("skipped {}: {}", to_text(problem.file), problem.reason);
}

std::string candidate_line(const loader::Candidate& candidate) {
  const loader::Installation& cudnn = candidate.installation;
  std::vector<std::string> architectures;
  for (const int each : cudnn.gpu_code.native) architectures.push_back(std::to_string(each));
  std::string line = fmt::format("found {} ({}), with GPU code for [{}]: {}", cudnn.description(),
                                 loader::origin_text(cudnn.found_in), joined(architectures, ","),
                                 candidate.verdict);
  for (const loader::Problem& fault : cudnn.faults) {
    line += fmt::format("; {}: {}", to_text(fault.file.filename()), fault.reason);
  }
  if (!cudnn.missing_cublas.empty()) line += "; " + cudnn.missing_cublas + " was not found";
  return line;
}

}  // namespace

std::string nothing_usable(const loader::Survey& survey) {
  std::vector<std::string> lines{
      "found no usable cuDNN. To install one, run `cudnnshim fix` on this program or its Python "
      "environment.",
      fmt::format("The program was built for cuDNN {}, and its cuDNN calls return NOT_INITIALIZED.",
                  level())};
  for (const loader::Problem& file : survey.search.passed_over) lines.push_back(skipped(file));
  for (const loader::Problem& file : survey.search.distrusted) lines.push_back(skipped(file));
  lines.insert(lines.end(), survey.dropped.begin(), survey.dropped.end());
  lines.push_back(advice_for(loader::query_gpus()));
  lines.emplace_back(
      "If you have a cuDNN, set CUDNNSHIM_PATH to its folder. CUDNNSHIM_LOG=debug lists the "
      "folders that were searched.");
  return joined(lines, "\n  ");
}

void log_search(const loader::Search& search) {
  if (settings().log != LogLevel::debug) return;
  for (const os::Place& place : search.searched)
    log(LogLevel::debug,
        fmt::format("looked in {} ({})", to_text(place.path), loader::origin_text(place)));
  for (const loader::Problem& file : search.passed_over) log(LogLevel::debug, skipped(file));
}

std::string choice_explained(const loader::Survey& survey, const loader::Backend& chosen) {
  const loader::Installation& installation = chosen.installation();
  const loader::Candidate& best = survey.candidates.front();
  return fmt::format(
      "a program for cuDNN {} runs on {} ({}), because {}", level(), installation.description(),
      loader::origin_text(installation.found_in),
      best.installation.base == installation.base ? best.verdict : "no better one loads");
}

void log_choice(const loader::Survey& survey, const loader::Backend& chosen) {
  const loader::Installation& installation = chosen.installation();
  if (settings().log == LogLevel::debug) {
    for (const auto& candidate : survey.candidates) log(LogLevel::debug, candidate_line(candidate));
  }
  for (const loader::Problem& file : survey.search.distrusted) log(LogLevel::info, skipped(file));
  for (const std::string& choice : survey.dropped) log(LogLevel::warn, choice);
  log(LogLevel::info, choice_explained(survey, chosen));
  for (const loader::Problem& fault : installation.faults) {
    log(LogLevel::info, fmt::format("{}: {}", to_text(fault.file), fault.reason));
  }
  const bool is_noted = installation.found_in.origin == os::Origin::remembered;
  if (!installation.displaces.empty() && (is_noted || !settings().path.empty())) {
    log(LogLevel::warn,
        fmt::format("{} names {}, but {} is loaded already and is used, because two "
                    "installations of one major cannot share a process",
                    is_noted ? loader::remembered_name : "CUDNNSHIM_PATH",
                    to_text(installation.displaces), installation.description()));
  }
  if (installation.major < level()) {
    log(LogLevel::warn,
        fmt::format("this program was built for cuDNN {0}, but runs on the older {1}, so functions "
                    "that are new in {0} return NOT_SUPPORTED. Install cuDNN {0}.",
                    level(), installation.description()));
  }
}

void log_mixed_releases(const loader::Backend& backend) noexcept {
  static std::atomic<bool> has_logged{false};
  try {
    const std::vector<std::string> suspects = backend.unchecked_parts();
    if (suspects.empty() || has_logged.exchange(true)) return;
    log(LogLevel::warn, fmt::format("{} has a file from another release. It is one of these, which "
                                    "carry no version: {}. Reinstall cuDNN.",
                                    backend.installation().description(), joined(suspects, ", ")));
  } catch (const std::exception&) {
    has_logged = false;  // Out of memory. The next failure tries again.
  }
}

void log_failed_part(const loader::Problem& part) {
  log(LogLevel::warn, fmt::format("cuDNN needs {}, which cannot be used: {}. Calls that depend on "
                                  "it will fail. Reinstall cuDNN.",
                                  to_text(part.file), part.reason));
}

}  // namespace cudnnshim
