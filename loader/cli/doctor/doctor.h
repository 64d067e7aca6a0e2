// `cudnnshim doctor`.
#pragma once

#include <string>
#include <vector>

#include "loader/choose/decide.h"
#include "loader/cli/target/target.h"

namespace cudnnshim::cli {

struct DoctorOptions {
  std::string target;
  std::vector<std::string> command;
  std::string gpu, driver;  // Of another machine, as typed.
  bool as_json = false;
  bool is_verbose = false;
  bool skips_gpu_test = false;
  bool only_inspects = false;
  bool is_for_fix = false;  // Which installs nothing into a Python, and upgrades an earlier repair.
  bool has_editor = false;
  bool command_undoes_repair = false;  // As one that unpacks its libraries at each start.
  std::set<os::Path> fetched_for;      // Clients.
  loader::Policy::Faulty faulty = loader::Policy::Faulty::not_chosen;
  bool fetches_own_major = true;
  std::vector<loader::Wish> wishes;
  int seconds = 120;
};

struct Machine;

// What they name. A command is run for that.
Target target_of(const DoctorOptions& options);
// The same, after each framework of a Python has been tried.
Target tried_target_of(const DoctorOptions& options, const Machine& machine);

// Prints the report, and returns whether it has no problem.
bool doctor(DoctorOptions options);

}  // namespace cudnnshim::cli
