// What a replay has found.
#pragma once

#include "loader/cli/replay/trace.h"
#include "loader/cli/selftest/report.h"

namespace cudnnshim::replay {

// Of one call on one cuDNN.
struct Outcome {
  enum class Verdict { not_computed, right, wrong, failed };

  Verdict verdict = Verdict::not_computed;
  std::string reason;  // Unless it is right.
  std::string choice;  // "engine 12"
  std::optional<double> microseconds, error, limit;
  std::optional<Call> as_made;  // With the choice of this cuDNN.
  std::string trace;            // The file with just this call, if it is at fault.

  [[nodiscard]] bool is_at_fault() const {
    return verdict == Verdict::wrong || verdict == Verdict::failed;
  }
};

struct Release {
  std::string typed;  // Empty for the one that the shim takes.
  std::optional<selftest::RealCudnn> cudnn{};
  std::string problem{};              // Why it does not start.
  std::vector<std::string> faults{};  // Those that are known of it.
  std::vector<Outcome> outcomes{};    // One for each call.
};

struct Report {
  Trace trace;
  std::optional<selftest::Gpu> gpu{};
  std::vector<Release> releases{};

  // In microseconds, with each call as often as the program made it. Nothing if one has failed. A
  // call for which the GPU lacked the memory on any release counts on none.
  [[nodiscard]] std::optional<double> total(const Release& release) const;
  // The fastest that is right throughout, and one with known faults only if all such have some.
  [[nodiscard]] const Release* best() const;
  // Empty unless the user has named the best.
  [[nodiscard]] std::string command() const;
  [[nodiscard]] selftest::Result result() const;
};

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace cudnnshim::replay
