#include "loader/cli/replay/report.h"

#include <algorithm>

#include "loader/cli/doctor/shell.h"
#include "loader/os/text.h"

namespace cudnnshim::replay {
namespace {

bool has_faults(const Release& release) {
  return std::ranges::any_of(release.outcomes, &Outcome::is_at_fault);
}

}  // namespace

std::optional<double> Report::total(const Release& release) const {
  if (!release.problem.empty()) return std::nullopt;
  std::optional<double> sum;
  for (size_t i = 0; i < trace.calls.size(); ++i) {
    const auto lacks_it = [&](const Release& each) {
      return each.problem.empty() && each.outcomes[i].verdict == Outcome::Verdict::not_computed;
    };
    if (std::ranges::any_of(releases, lacks_it)) continue;
    const std::optional<double>& time = release.outcomes[i].microseconds;
    if (!time) return std::nullopt;
    sum = sum.value_or(0) + *time * static_cast<double>(trace.calls[i].count);
  }
  return sum;
}

const Release* Report::best() const {
  const auto rank = [&](const Release& each) {
    return std::pair(!each.faults.empty(), total(each));
  };
  const Release* best = nullptr;
  for (const Release& each : releases) {
    if (total(each) && !has_faults(each) && (best == nullptr || rank(each) < rank(*best)))
      best = &each;
  }
  return best;
}

std::string Report::command() const {
  const Release* release = best();
  if (release == nullptr || release->typed.empty()) return "";
  return cli::tool_for_shell() + " fix --cudnn " + cli::for_shell(to_path(release->typed));
}

selftest::Result Report::result() const {
  using selftest::Result;
  if (std::ranges::any_of(releases, has_faults)) return Result::failed;
  const auto has_computed = [](const Release& each) {
    return std::ranges::count(each.outcomes, Outcome::Verdict::right, &Outcome::verdict) != 0;
  };
  if (std::ranges::none_of(releases, has_computed)) return Result::not_computed;
  // Where one cuDNN computes, the machine is not why another does not start.
  const auto has_started = [](const Release& each) { return each.problem.empty(); };
  return std::ranges::all_of(releases, has_started) ? Result::passed : Result::failed;
}

}  // namespace cudnnshim::replay
