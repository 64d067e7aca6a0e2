// The third step: where today falls short of the needs, the GPU and the driver. The result is a
// plain value, which the two reports show.
#pragma once

#include <deque>

#include "loader/cli/doctor/findings.h"
#include "loader/cli/doctor/machine.h"
#include "loader/cli/doctor/trial.h"
#include "loader/cli/target/imports.h"
#include "loader/cli/target/source/source.h"
#include "loader/cli/target/today.h"
#include "loader/loader.h"

namespace cudnnshim::cli {

enum class Verdict { works, fails, unknown };

// What the shim would choose.
struct LevelChoice {
  int level;
  std::vector<loader::Candidate> candidates;  // Best first, and then those that are too old.
  bool has_chosen;
  std::vector<loader::Problem> passed_over;
  Tried tried = Tried::no;
};

struct ExaminedClient {
  ClientNeeds needs;
  Today today;
  ImportsSorted imports{};
  Tried tried = Tried::no;  // Its cuDNN of today.
};

// It points into its target and its machine, and its findings point into its clients.
struct Diagnosis {
  [[nodiscard]] Verdict verdict() const;

  const Target& target;
  const Machine& machine;
  std::deque<ExaminedClient> clients{};
  std::vector<LevelChoice> choices{};
  std::vector<Finding> findings{};
  std::optional<SourceNeeds> source{};  // Of a folder that has neither a client nor a cuDNN.
  // The plan for each problem of each client, or of none, before those of one cause are joined.
  std::vector<std::pair<const ClientNeeds*, Plan>> cures{};
};

Diagnosis diagnose(const Target& target, const Machine& machine, const DoctorOptions& options);

}  // namespace cudnnshim::cli
