#include "shim/session/load_messages.h"

#include <spdlog/fmt/fmt.h>

#include "loader/choose/advice.h"
#include "loader/os/text.h"
#include "loader/places/origin.h"
#include "shim/base/level.h"
#include "shim/base/log.h"

namespace cudnnshim {
namespace {

std::string passed_over(const loader::Problem& problem) {
  return fmt::format("passed over {}: {}", to_text(problem.file), problem.reason);
}

std::vector<std::string> search_lines(const loader::Search& search) {
  std::vector<std::string> lines;
  for (const os::Place& place : search.searched) {
    lines.push_back(
        fmt::format("looked in {} ({})", to_text(place.path), loader::origin_text(place)));
  }
  for (const loader::Problem& problem : search.passed_over) lines.push_back(passed_over(problem));
  return lines;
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
  std::vector<std::string> lines = search_lines(survey.search);
  for (const loader::Problem& file : survey.search.distrusted) lines.push_back(passed_over(file));
  return fmt::format(
      "found no usable cuDNN for a program built for cuDNN {}, so calls return NOT_INITIALIZED.\n  "
      "{}\n  {}. Then set CUDNNSHIM_PATH to the folder that holds its libraries, or let `cudnnshim "
      "fix` do both.",
      level(), joined(lines, "\n  "), advice_for(loader::query_gpus()));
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
    for (const std::string& line : search_lines(survey.search)) log(LogLevel::debug, line);
    for (const auto& candidate : survey.candidates) log(LogLevel::debug, candidate_line(candidate));
  }
  for (const loader::Problem& file : survey.search.distrusted)
    log(LogLevel::info, passed_over(file));
  log(LogLevel::info, choice_explained(survey, chosen));
  for (const loader::Problem& fault : installation.faults) {
    log(LogLevel::info, fmt::format("{}: {}", to_text(fault.file), fault.reason));
  }
  if (!installation.displaces.empty() && !settings().path.empty()) {
    log(LogLevel::warn,
        fmt::format("CUDNNSHIM_PATH names {}, but {} is loaded already and is used, because two "
                    "installations of one major cannot share a process",
                    to_text(installation.displaces), installation.description()));
  }
  if (installation.major < level()) {
    log(LogLevel::warn,
        fmt::format("a program for cuDNN {0} runs on the older {1}: what is new in {0} returns "
                    "NOT_SUPPORTED. Install cuDNN {0}.",
                    level(), installation.description()));
  }
}

void log_mixed_releases(const loader::Backend& backend) noexcept {
  static std::atomic<bool> has_logged{false};
  try {
    const std::vector<std::string> suspects = backend.unchecked_parts();
    if (suspects.empty() || has_logged.exchange(true)) return;
    log(LogLevel::warn, fmt::format("{} has a file of another release. It is among these, which do "
                                    "not say theirs: {}. Install cuDNN again.",
                                    backend.installation().description(), joined(suspects, ", ")));
  } catch (const std::exception&) {
    has_logged = false;  // Out of memory. The next failure tries again.
  }
}

void log_failed_part(const loader::Problem& part) {
  log(LogLevel::warn, fmt::format("cuDNN asked for {}, which cannot be used: {}. Calls that need "
                                  "it will fail. Install cuDNN again.",
                                  to_text(part.file), part.reason));
}

}  // namespace cudnnshim
