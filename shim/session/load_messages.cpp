#include "shim/load_log.h"

#include <spdlog/fmt/fmt.h>

#include "loader/text.h"
#include "shim/level.h"
#include "shim/log.h"

namespace cudnnshim {
namespace {

std::vector<std::string> search_lines(const loader::Report& report) {
  std::vector<std::string> lines;
  for (const os::Place& place : report.searched) {
    lines.push_back(fmt::format("looked in {} ({})", to_text(place.path), place.source));
  }
  for (const loader::Problem& problem : report.passed_over) {
    lines.push_back(fmt::format("passed over {}: {}", to_text(problem.file), problem.reason));
  }
  return lines;
}

std::string candidate_line(const loader::Candidate& candidate) {
  const loader::Install& install = candidate.install;
  std::string line =
      fmt::format("found {} ({}), with GPU code for [{}]: {}", install.description(),
                  install.source, fmt::join(install.gpu_code.native, ","), candidate.verdict);
  for (const loader::Problem& fault : install.faults) {
    line += fmt::format("; {}: {}", to_text(fault.file.filename()), fault.reason);
  }
  if (!install.missing_cublas.empty()) line += "; " + install.missing_cublas + " was not found";
  return line;
}

}  // namespace

std::string nothing_usable(const loader::Report& report) {
  return fmt::format(
      "found no usable cuDNN for level {}, so calls return NOT_INITIALIZED.\n  {}\n  Install cuDNN "
      "9, for example with `pip install nvidia-cudnn-cu12`, and set CUDNNSHIM_PATH to the folder "
      "that holds its libraries.",
      level(), fmt::join(search_lines(report), "\n  "));
}

std::string choice_explained(const loader::Report& report, const loader::Backend& chosen) {
  const loader::Install& install = chosen.install();
  const loader::Candidate& best = report.candidates.front();
  return fmt::format("level {} runs on {} ({}), because {}", level(), install.description(),
                     install.source,
                     best.install.base == install.base ? best.verdict : "no better one loads");
}

void log_choice(const loader::Report& report, const loader::Backend& chosen) {
  const loader::Install& install = chosen.install();
  if (settings().log == LogLevel::debug) {
    for (const std::string& line : search_lines(report)) log(LogLevel::debug, line);
    for (const auto& candidate : report.candidates) log(LogLevel::debug, candidate_line(candidate));
  }
  log(LogLevel::info, choice_explained(report, chosen));
  for (const loader::Problem& fault : install.faults) {
    log(LogLevel::info, fmt::format("{}: {}", to_text(fault.file), fault.reason));
  }
  if (!install.displaces.empty() && !settings().path.empty()) {
    log(LogLevel::warn,
        fmt::format("CUDNNSHIM_PATH names {}, but {} is loaded already and is used, because two "
                    "installs of one major cannot share a process",
                    to_text(install.displaces), install.description()));
  }
  if (install.major < level()) {
    log(LogLevel::warn, fmt::format("level {0} runs on the older {1}: what is new in {0} returns "
                                    "NOT_SUPPORTED. Install cuDNN {0}.",
                                    level(), install.description()));
  }
}

void log_mixed_releases(const loader::Backend& backend) noexcept {
  static std::atomic<bool> has_logged{false};
  try {
    const std::vector<std::string> suspects = backend.unchecked_parts();
    if (suspects.empty() || has_logged.exchange(true)) return;
    log(LogLevel::warn, fmt::format("{} has a part of another release. It is among these, which do "
                                    "not say theirs: {}. Install cuDNN again.",
                                    backend.install().description(), fmt::join(suspects, ", ")));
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
