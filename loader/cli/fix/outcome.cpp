#include "loader/cli/fix/outcome.h"

namespace cudnnshim::cli {
namespace {

enum Rank { not_imported, died, raised, exited_well, works };

// Nothing for one that says nothing of the libraries.
std::optional<int> rank_of(const Probe& probe) {
  using enum Probe::Outcome;
  if (probe.outcome == gave_up || (probe.outcome == hung && !probe.was_imported))
    return std::nullopt;
  return !probe.has_failed()       ? works
         : !probe.was_imported     ? not_imported
         : probe.outcome == failed ? raised
                                   : died;
}

std::map<std::string, int> ranks_in(const Target& target) {
  // A program that has fallen back to the CPU exits well too.
  if (!target.command.empty()) return {{"the command", target.ending.empty() ? exited_well : died}};
  std::map<std::string, int> ranks;
  for (const auto& [name, probe] : target.probes) {
    if (const auto rank = rank_of(probe)) ranks[name] = *rank;
  }
  return ranks;
}

}  // namespace

Outcomes::Outcomes(const Target& before) : ranks_(ranks_in(before)) {}

std::string Outcomes::harmed_in(const Target& after, bool has_more_work) const {
  for (const auto& [name, rank] : ranks_in(after)) {
    const auto before = ranks_.find(name);
    if (before != ranks_.end() && rank < before->second &&
        (before->second == works || !has_more_work))
      return name;
  }
  return {};
}

}  // namespace cudnnshim::cli
