// What the doctor makes of a target's supplies, the GPU and the driver. The result is a plain
// value, which the two reports show, and `fix` carries out.
#pragma once

#include <deque>

#include "loader/cli/doctor/findings.h"
#include "loader/cli/doctor/machine.h"
#include "loader/cli/doctor/trial.h"
#include "loader/cli/install/plan.h"
#include "loader/cli/target/imports.h"
#include "loader/cli/target/source/source.h"
#include "loader/cli/target/supplies.h"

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

struct ExaminedClient : ClientSupplies {
  Route route{};
  bool has_problem = false;
  ImportsSorted imports{};
  Tried tried = Tried::no;  // Its cuDNN of today.
};

// It points into its target and its machine, and its findings point into its clients.
struct Diagnosis {
  [[nodiscard]] Verdict verdict() const;
  // Those that fail, and that would not fail all the same after a repair.
  [[nodiscard]] std::vector<const ExaminedClient*> curable() const;
  [[nodiscard]] InstallPlan repair(const Traces& traces) const;

  const Target& target;
  const Machine& machine;
  std::deque<ExaminedClient> clients{};
  std::vector<LevelChoice> choices{};
  std::vector<Finding> findings{};
  std::vector<JudgedKernels> kernels{};
  std::optional<SourceNeeds> source{};  // Of a folder that has neither a client nor a cuDNN.
  std::vector<Package> packages{};      // That a repair has to fetch.
  std::map<os::Path, os::Path> replacements{};  // Files of one release, by those of another.
  bool has_repair = false;                      // Which changes the target.
};

Diagnosis diagnose(const Target& target, const Machine& machine, const DoctorOptions& options);

}  // namespace cudnnshim::cli
