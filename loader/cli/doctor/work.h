// The part of a diagnosis's plans that `cudnnshim fix` carries out. The rest is the user's to do.
#pragma once

#include "loader/cli/doctor/diagnosis.h"
#include "loader/cli/install/plan.h"

namespace cudnnshim::cli {

struct Work {
  [[nodiscard]] bool installs() const { return install.for_all || !install.for_each.empty(); }
  [[nodiscard]] bool is_empty() const { return packages.empty() && !installs(); }

  std::vector<Package> packages;
  InstallRequest install;
  std::vector<const ClientNeeds*> clients;  // For which it installs.
};

Work work_in(const Diagnosis& diagnosis);

}  // namespace cudnnshim::cli
