// Examines a target. The result is a plain value, which the two reports show.
#pragma once

#include "loader/cli/doctor/doctor.h"
#include "loader/cli/doctor/findings.h"
#include "loader/cli/target/imports.h"
#include "loader/loader.h"

namespace cudnnshim::cli {

enum class Tried { no, loads, convolves };

struct LevelChoice {
  int level;
  std::vector<loader::Candidate> candidates;  // Best first, and then those that are too old.
  bool has_chosen;
  std::vector<loader::Problem> passed_over;
  Tried tried = Tried::no;
};

struct ServedClient {
  const Client* client;
  ImportsSorted imports;
  bool has_shim_in_front;
};

// It points into its target.
struct Diagnosis {
  [[nodiscard]] bool is_healthy() const;

  const Target& target;
  loader::Gpus gpus;
  std::vector<ServedClient> clients{};
  std::vector<LevelChoice> choices{};
  std::vector<Finding> findings{};
};

Diagnosis diagnose(const Target& target, const DoctorOptions& options);

}  // namespace cudnnshim::cli
